import { createContext } from "react";

/** In an exercise the intent is fixed and the mending is the user's, so results offer no answers, fixes or sharing. */
export const IsExercise = createContext(false);
