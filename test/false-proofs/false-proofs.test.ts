/** The fifteen ways to a false proof. They are one test file, so that they share one Postgres. */
import "./logic";
import "./values";
import "./functions";
import "./data";
import "./routes";
import "./inputs";
import "./bounds";
