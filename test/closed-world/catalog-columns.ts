/** Every column of every system catalog. */
import type { Classes } from "./classes";

const KEY = "identifies the object, and the engine needs no name or place for it";
const STORAGE = "says how values are stored or indexed, and not what they are";
const PLANNING = "picks among plans that give the same rows";
const DDL = "matters only to DDL, which Postgres ran as it loaded the schema, and which callers don't send";
const RESOLVED = "Postgres uses it to resolve names and types, and the node trees hold the outcome";
const DERIVED = "follows from modelled columns";
const CONNECTING = "limits who connects, and callers are taken to be connected";
const ANY_ROWS = "says where rows come from, and a table is taken to hold any rows";
const UNINTERPRETED = "defines a function that the engine leaves uninterpreted, so that it may give any value";
const REFUSES = "can only refuse more writes, and no proof relies on it";
const FEED = "shapes a change feed, which the select policies filter, apart from the keys of deleted rows";
const TEXT = "is a comment or a label. A label that builds objects fails to load, which withholds proofs";
const OTHER_LANGUAGE = "concerns languages other than SQL and PL/pgSQL, whose functions are opaque";

const all = (reason: string, names: string): Classes => ({ irrelevant: { [reason]: names } });
const slots = (...names: string[]): string => names.flatMap((name) => [1, 2, 3, 4, 5].map((n) => name + n)).join(" ");

export const CATALOG_COLUMNS: Readonly<Record<string, Classes>> = {
  pg_aggregate: {
    irrelevant: {
      "defines an aggregate. A call of the app's own is opaque": `aggkind aggnumdirectargs aggserialfn aggdeserialfn
        aggmtransfn aggminvtransfn aggmfinalfn aggfinalextra aggmfinalextra aggfinalmodify aggmfinalmodify aggsortop
        aggtranstype aggtransspace aggmtranstype aggmtransspace agginitval aggminitval`,
    },
    opaque: { "a media type handler": "aggfnoid aggtransfn aggfinalfn aggcombinefn" },
  },
  pg_am: { opaque: { "an access method": "oid amname amhandler amtype" } },
  pg_amop: {
    irrelevant: { [KEY]: "oid" },
    opaque: {
      "a member of a built-in operator family":
        "amopfamily amoplefttype amoprighttype amopstrategy amoppurpose amopopr amopmethod amopsortfamily",
    },
  },
  pg_amproc: {
    irrelevant: { [KEY]: "oid" },
    opaque: {
      "a member of a built-in operator family": "amprocfamily amproclefttype amprocrighttype amprocnum amproc",
    },
  },
  pg_attrdef: { modelled: "adrelid adnum adbin", irrelevant: { [KEY]: "oid" } },
  pg_attribute: {
    modelled: `attrelid attname atttypid attnum atttypmod attnotnull atthasdef attidentity attgenerated attisdropped
      attcollation attacl`,
    irrelevant: {
      [STORAGE]: "attlen attndims attbyval attalign attstorage attcompression",
      [ANY_ROWS]: "atthasmissing attmissingval attfdwoptions",
      [DDL]: "attislocal attinhcount",
      [PLANNING]: "attstattarget attoptions",
    },
  },
  pg_auth_members: {
    modelled: "roleid member inherit_option",
    irrelevant: {
      [KEY]: "oid",
      [DDL]: "grantor admin_option",
      "permits SET ROLE, which callers don't send, and which is opaque in code": "set_option",
    },
  },
  pg_authid: {
    modelled: "oid rolname rolsuper rolinherit rolbypassrls rolcanlogin",
    irrelevant: {
      [DDL]: "rolcreaterole rolcreatedb",
      [CONNECTING]: "rolreplication rolconnlimit rolpassword rolvaliduntil",
    },
  },
  pg_cast: {
    modelled: "castsource casttarget castcontext castmethod",
    irrelevant: { [KEY]: "oid" },
    opaque: { "a cast to JSON": "castfunc" },
  },
  pg_class: {
    modelled: `oid relname relnamespace reltype relowner relpersistence relkind relrowsecurity relforcerowsecurity
      relispopulated relispartition relacl reloptions relpartbound`,
    irrelevant: {
      [STORAGE]: "relfilenode reltablespace reltoastrelid relisshared relrewrite relfrozenxid relminmxid",
      [PLANNING]: "relpages reltuples relallvisible relallfrozen",
      [DERIVED]: "relhasindex relnatts relchecks relhasrules relhastriggers relhassubclass",
      [DDL]: "reloftype",
      [FEED]: "relreplident",
    },
    opaque: { "an access method": "relam" },
  },
  pg_collation: {
    modelled: "oid",
    irrelevant: {
      [KEY]: "collname collnamespace collowner",
      "decides the order and case of texts, of which nothing is assumed":
        "collprovider collencoding collcollate collctype colllocale collicurules collversion",
    },
    opaque: { "a variable with a column's loose collation": "collisdeterministic" },
  },
  pg_constraint: {
    modelled: `oid conname contype condeferrable conenforced convalidated conrelid contypid conindid conparentid confrelid
      confupdtype confdeltype connoinherit conperiod conkey confkey confdelsetcols conbin`,
    irrelevant: {
      [KEY]: "connamespace",
      "a deferrable constraint is taken as deferred, whatever its initial mode": "condeferred",
      [REFUSES]: "confmatchtype conexclop",
      [DDL]: "conislocal coninhcount",
      [DERIVED]: "conpfeqop conppeqop conffeqop",
    },
  },
  pg_conversion: all(
    UNINTERPRETED,
    "oid conname connamespace conowner conforencoding contoencoding conproc condefault",
  ),
  pg_database: {
    modelled: "datdba",
    irrelevant: {
      [KEY]: "oid datname",
      [CONNECTING]: "datallowconn datconnlimit datacl",
      [DDL]: "datistemplate",
      [STORAGE]: "encoding datfrozenxid datminmxid dattablespace",
      "decides the default collation, which is deterministic":
        "datlocprovider datcollate datctype datlocale daticurules datcollversion",
    },
    opaque: { "a login trigger": "dathasloginevt" },
  },
  pg_db_role_setting: {
    modelled: "setrole",
    irrelevant: { "a setting counts whichever database it is for": "setdatabase" },
    opaque: { "a role's setting": "setconfig" },
  },
  pg_default_acl: all(DDL, "oid defaclrole defaclnamespace defaclobjtype defaclacl"),
  pg_depend: { modelled: "classid objid refclassid refobjid deptype", irrelevant: { [DDL]: "objsubid refobjsubid" } },
  pg_description: all(TEXT, "objoid classoid objsubid description"),
  pg_enum: { modelled: "enumtypid enumsortorder enumlabel", irrelevant: { [KEY]: "oid" } },
  pg_event_trigger: {
    irrelevant: {
      [DDL]: "oid evtname evtowner",
      "an event trigger counts even if it is disabled, and for any command": "evtenabled evttags",
    },
    opaque: { "a login trigger": "evtevent", "an event trigger that callers can fire": "evtfoid" },
  },
  pg_extension: {
    modelled: "oid extname extversion",
    irrelevant: { [DDL]: "extowner extnamespace extrelocatable extconfig extcondition" },
  },
  pg_foreign_data_wrapper: all(
    ANY_ROWS,
    "oid fdwname fdwowner fdwhandler fdwvalidator fdwconnection fdwacl fdwoptions",
  ),
  pg_foreign_server: all(ANY_ROWS, "oid srvname srvowner srvfdw srvtype srvversion srvacl srvoptions"),
  pg_foreign_table: { irrelevant: { [ANY_ROWS]: "ftserver ftoptions" }, opaque: { "a foreign partition": "ftrelid" } },
  pg_index: {
    modelled: `indexrelid indrelid indnkeyatts indisunique indnullsnotdistinct indisprimary indisexclusion indimmediate
      indisvalid indkey indcollation indclass`,
    irrelevant: {
      [STORAGE]: "indnatts indisclustered indcheckxmin indoption",
      [DERIVED]: "indisready indislive",
      [FEED]: "indisreplident",
    },
    opaque: { "an index that writes": "indexprs indpred" },
  },
  pg_inherits: {
    modelled: "inhrelid inhparent inhseqno",
    opaque: { "a partition that is being detached": "inhdetachpending" },
  },
  pg_init_privs: all(DDL, "objoid classoid objsubid privtype initprivs"),
  pg_language: {
    modelled: "oid lanname",
    irrelevant: {
      [DDL]: "lanowner lanacl lanvalidator",
      [OTHER_LANGUAGE]: "lanispl lanpltrusted lanplcallfoid laninline",
    },
  },
  pg_largeobject: all("holds large objects, which are no rows of a table", "loid pageno data"),
  pg_largeobject_metadata: all("guards large objects, which are no rows of a table", "oid lomowner lomacl"),
  pg_namespace: { modelled: "oid nspname nspowner nspacl" },
  pg_opclass: {
    modelled: "oid opcmethod opcintype",
    irrelevant: { [KEY]: "opcname opcnamespace opcowner", [STORAGE]: "opckeytype" },
    opaque: { "a default operator class": "opcdefault opcfamily" },
  },
  pg_operator: {
    modelled: "oid oprname oprnamespace oprcode",
    irrelevant: {
      [RESOLVED]: "oprkind oprleft oprright oprresult",
      [DDL]: "oprowner",
      [PLANNING]: "oprcanmerge oprcanhash oprrest oprjoin",
    },
    opaque: { "an operator's negator": "oprcom oprnegate" },
  },
  pg_opfamily: all(KEY, "oid opfmethod opfname opfnamespace opfowner"),
  pg_parameter_acl: all("permits SET, which callers don't send. Code is taken to succeed in it", "oid parname paracl"),
  pg_partitioned_table: {
    irrelevant: {
      "Postgres folds it into each partition's bound, which is modelled":
        "partrelid partstrat partnatts partdefid partattrs partclass partcollation",
    },
    opaque: { "a partition key that writes": "partexprs" },
  },
  pg_policy: { modelled: "oid polname polrelid polcmd polpermissive polroles polqual polwithcheck" },
  pg_proc: {
    modelled: `oid proname pronamespace proowner prolang prokind prosecdef proisstrict proretset pronargdefaults prorettype
      proargtypes proallargtypes proargmodes proargnames prosrc prosqlbody proacl`,
    irrelevant: {
      [PLANNING]: "procost prorows proparallel",
      [DERIVED]: "provariadic pronargs",
      [OTHER_LANGUAGE]: "protrftypes probin",
    },
    opaque: {
      "a support function": "prosupport",
      "a leakproof function that raises": "proleakproof",
      "an immutable function of the caller": "provolatile",
      "a default argument from another schema": "proargdefaults",
      "a function's setting": "proconfig",
    },
  },
  pg_publication: all(
    FEED,
    "oid pubname pubowner puballtables puballsequences pubinsert pubupdate pubdelete pubtruncate pubviaroot pubgencols",
  ),
  pg_publication_namespace: all(FEED, "oid pnpubid pnnspid"),
  pg_publication_rel: all(FEED, "oid prpubid prrelid prexcept prqual prattrs"),
  pg_range: all(
    UNINTERPRETED,
    `rngtypid rngsubtype rngmultitypid rngcollation rngsubopc rngconstruct2 rngconstruct3 rngmltconstruct0
      rngmltconstruct1 rngmltconstruct2 rngcanonical rngsubdiff`,
  ),
  pg_replication_origin: all(ANY_ROWS, "roident roname"),
  pg_rewrite: { modelled: "oid rulename ev_class ev_type ev_enabled is_instead ev_qual ev_action" },
  pg_seclabel: all(TEXT, "objoid classoid objsubid provider label"),
  pg_sequence: all(
    "says which numbers a sequence gives, and it is taken to give any",
    "seqrelid seqtypid seqstart seqincrement seqmax seqmin seqcache seqcycle",
  ),
  pg_shdepend: all(DDL, "dbid classid objid objsubid refclassid refobjid deptype"),
  pg_shdescription: all(TEXT, "objoid classoid description"),
  pg_shseclabel: all(TEXT, "objoid classoid provider label"),
  pg_statistic: {
    modelled: slots("stavalues"),
    irrelevant: {
      [PLANNING]: `starelid staattnum stainherit stanullfrac stawidth stadistinct
        ${slots("stakind", "staop", "stacoll", "stanumbers")}`,
    },
  },
  pg_statistic_ext: all(PLANNING, "oid stxrelid stxname stxnamespace stxowner stxkeys stxstattarget stxkind stxexprs"),
  pg_statistic_ext_data: {
    modelled: "stxdmcv stxdexpr",
    irrelevant: { [PLANNING]: "stxoid stxdinherit stxdndistinct stxddependencies" },
  },
  pg_subscription: all(
    ANY_ROWS,
    `oid subdbid subskiplsn subname subowner subenabled subbinary substream subtwophasestate subdisableonerr
      subpasswordrequired subrunasowner subfailover subretaindeadtuples submaxretention subretentionactive subserver
      subconninfo subslotname subsynccommit subwalrcvtimeout subpublications suborigin`,
  ),
  pg_subscription_rel: all(ANY_ROWS, "srsubid srrelid srsubstate srsublsn"),
  pg_tablespace: all(STORAGE, "oid spcname spcowner spcacl spcoptions"),
  pg_transform: all(OTHER_LANGUAGE, "oid trftype trflang trffromsql trftosql"),
  pg_trigger: {
    modelled: `oid tgrelid tgparentid tgname tgfoid tgtype tgisinternal tgconstraint tgdeferrable tginitdeferred tgattr
      tgargs tgqual tgoldtable tgnewtable`,
    irrelevant: { [DERIVED]: "tgconstrrelid tgconstrindid tgnargs" },
    opaque: { "a foreign key that is half disabled": "tgenabled" },
  },
  pg_ts_config: all(UNINTERPRETED, "oid cfgname cfgnamespace cfgowner cfgparser"),
  pg_ts_config_map: all(UNINTERPRETED, "mapcfg maptokentype mapseqno mapdict"),
  pg_ts_dict: all(UNINTERPRETED, "oid dictname dictnamespace dictowner dicttemplate dictinitoption"),
  pg_ts_parser: all(UNINTERPRETED, "oid prsname prsnamespace prsstart prstoken prsend prsheadline prslextype"),
  pg_ts_template: all(UNINTERPRETED, "oid tmplname tmplnamespace tmplinit tmpllexize"),
  pg_type: {
    modelled:
      "oid typname typnamespace typtype typrelid typelem typarray typnotnull typbasetype typtypmod typdefaultbin",
    irrelevant: {
      [STORAGE]: "typlen typbyval typalign typstorage typndims",
      [RESOLVED]: "typcategory typispreferred typisdefined typcollation",
      [DDL]: "typowner typacl",
      [DERIVED]: "typdefault",
    },
    opaque: {
      "a base type": "typdelim typsubscript typinput typoutput typreceive typsend typmodin typmodout typanalyze",
    },
  },
  pg_user_mapping: all(ANY_ROWS, "oid umuser umserver umoptions"),
};
