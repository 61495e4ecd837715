/** Every field of every node that parse analysis stores. */
import type { Classes } from "./classes";

/** The test holds the fields with this reason to one value. */
export const UNSET = "only the rewriter or the planner sets it, and stored trees have been through neither";
const SOURCE = "says how the text was written, and not what it means";
const RESULT =
  "describes the result. Each operator that uses it has its own collation, and each length limit is a call";
const DERIVED = "follows from modelled fields";
const PLANNING = "picks among plans that give the same rows";
const AS_SETS = "orders or repeats rows, and queries are read as sets";

const whole = (sample: string, names: string): Classes => ({ opaque: { [sample]: names } });
const OPERATOR: Classes = {
  modelled: "opno opresulttype opretset inputcollid args",
  irrelevant: { [DERIVED]: "opfuncid", [RESULT]: "opcollid" },
};

/** Every node may have this field too. */
export const POSITION_FIELD = "location";

export const NODE_FIELDS: Readonly<Record<string, Classes>> = {
  AGGREF: {
    modelled: "aggfnoid aggtype aggdirectargs args aggdistinct aggfilter agglevelsup",
    irrelevant: {
      [RESULT]: "aggcollid",
      "the aggregates that compare texts give any of their inputs": "inputcollid",
      [AS_SETS]: "aggorder",
      [DERIVED]: "aggargtypes aggstar aggvariadic aggkind",
      [UNSET]: "aggtranstype aggpresorted aggsplit aggno aggtransno",
    },
  },
  ALIAS: { modelled: "colnames", irrelevant: { [SOURCE]: "aliasname" } },
  ARRAYCOERCEEXPR: {
    modelled: "arg elemexpr resulttype",
    irrelevant: { [RESULT]: "resultcollid", [SOURCE]: "coerceformat" },
    opaque: { "a length limit on an array": "resulttypmod" },
  },
  ARRAYEXPR: {
    modelled: "array_typeid elements",
    irrelevant: { [RESULT]: "array_collid", [DERIVED]: "element_typeid", [SOURCE]: "list_start list_end" },
    opaque: { "a multidimensional array": "multidims" },
  },
  BOOLEANTEST: { modelled: "arg booltesttype" },
  BOOLEXPR: { modelled: "boolop args" },
  CASEEXPR: { modelled: "casetype arg args defresult", irrelevant: { [RESULT]: "casecollid" } },
  CASETESTEXPR: { modelled: "typeId", irrelevant: { [RESULT]: "typeMod collation" } },
  CASEWHEN: { modelled: "expr result" },
  COALESCEEXPR: { modelled: "coalescetype args", irrelevant: { [RESULT]: "coalescecollid" } },
  COERCETODOMAIN: {
    modelled: "arg resulttype",
    irrelevant: { [RESULT]: "resulttypmod resultcollid", [SOURCE]: "coercionformat" },
  },
  COERCETODOMAINVALUE: { modelled: "typeId", irrelevant: { [RESULT]: "typeMod collation" } },
  COERCEVIAIO: { modelled: "arg resulttype", irrelevant: { [RESULT]: "resultcollid", [SOURCE]: "coerceformat" } },
  COLLATEEXPR: { modelled: "arg", irrelevant: { [RESULT]: "collOid" } },
  COMMONTABLEEXPR: {
    modelled: "ctename ctequery",
    irrelevant: {
      "each reference is evaluated afresh, which includes the case that all agree": "ctematerialized",
      [SOURCE]: "aliascolnames ctecolnames",
      [DERIVED]: "cterecursive cterefcount ctecoltypes",
      [RESULT]: "ctecoltypmods ctecolcollations",
    },
    opaque: { SEARCH: "search_clause", CYCLE: "cycle_clause" },
  },
  CONST: {
    modelled: "consttype constlen constbyval constisnull constvalue",
    irrelevant: { [RESULT]: "consttypmod constcollid" },
  },
  CONVERTROWTYPEEXPR: whole("a conversion between row types", "arg resulttype convertformat"),
  CTECYCLECLAUSE: whole(
    "CYCLE",
    `cycle_col_list cycle_mark_column cycle_mark_value cycle_mark_default cycle_path_column cycle_mark_type
      cycle_mark_typmod cycle_mark_collation cycle_mark_neop`,
  ),
  CTESEARCHCLAUSE: whole("SEARCH", "search_col_list search_breadth_first search_seq_column"),
  DISTINCTEXPR: OPERATOR,
  FIELDSELECT: { modelled: "arg fieldnum resulttype", irrelevant: { [RESULT]: "resulttypmod resultcollid" } },
  FIELDSTORE: whole("an assignment to a field", "arg newvals fieldnums resulttype"),
  FROMEXPR: { modelled: "fromlist quals" },
  FUNCEXPR: {
    modelled: "funcid funcresulttype funcretset funcvariadic funcformat args",
    irrelevant: { [RESULT]: "funccollid" },
    opaque: { "a call with a loose collation": "inputcollid" },
  },
  GROUPINGFUNC: whole("grouping sets", "args refs cols agglevelsup"),
  GROUPINGSET: whole("grouping sets", "kind content"),
  INFERENCEELEM: {
    modelled: "expr",
    irrelevant: { "narrows the arbiters, and a conflict on any other index is an error": "infercollid inferopclass" },
  },
  JOINEXPR: {
    modelled: "jointype larg rarg quals",
    irrelevant: { [SOURCE]: "isNatural usingClause join_using_alias alias", [DERIVED]: "rtindex" },
  },
  JSONBEHAVIOR: whole("a SQL/JSON query", "btype expr coerce"),
  JSONCONSTRUCTOREXPR: whole(
    "a SQL/JSON constructor",
    "type args func coercion returning orig_query format absent_on_null unique",
  ),
  JSONEXPR: whole(
    "a SQL/JSON query",
    `op column_name formatted_expr format path_spec returning passing_names passing_values on_empty on_error
      use_io_coercion use_json_coercion wrapper omit_quotes collation`,
  ),
  JSONFORMAT: whole("a SQL/JSON query", "format_type encoding"),
  JSONISPREDICATE: whole("IS JSON", "expr format item_type unique_keys exprBaseType"),
  JSONRETURNING: whole("a SQL/JSON query", "format typid typmod"),
  JSONTABLEPATH: whole("a table function", "value name"),
  JSONTABLEPATHSCAN: whole("a table function", "path errorOnError child colMin colMax"),
  MERGEACTION: whole("MERGE", "matchKind commandType override qual targetList updateColnos"),
  MERGESUPPORTFUNC: whole("MERGE", "msftype msfcollid"),
  MINMAXEXPR: { modelled: "minmaxtype inputcollid op args", irrelevant: { [RESULT]: "minmaxcollid" } },
  NAMEDARGEXPR: { modelled: "arg argnumber", irrelevant: { [SOURCE]: "name" } },
  NOTIFYSTMT: { irrelevant: { "is a constant that leaves the database": "conditionname payload" } },
  NULLIFEXPR: OPERATOR,
  NULLTEST: { modelled: "arg nulltesttype argisrow" },
  ONCONFLICTEXPR: {
    modelled: "action arbiterElems arbiterWhere constraint onConflictSet onConflictWhere exclRelIndex",
    irrelevant: { [DERIVED]: "exclRelTlist" },
    opaque: { "ON CONFLICT DO SELECT": "lockStrength" },
  },
  OPEXPR: OPERATOR,
  PARAM: { modelled: "paramkind paramid paramtype", irrelevant: { [RESULT]: "paramtypmod paramcollid" } },
  QUERY: {
    modelled: `commandType resultRelation hasAggs hasWindowFuncs hasTargetSRFs hasDistinctOn hasModifyingCTE cteList rtable
      rteperminfos jointree targetList override onConflict returningList groupClause havingQual windowClause sortClause
      limitOffset limitCount limitOption rowMarks setOperations`,
    irrelevant: {
      [UNSET]: "querySource hasRowSecurity withCheckOptions",
      [DERIVED]: "canSetTag hasSubLinks hasRecursive hasForUpdate hasGroupRTE",
      [SOURCE]: "isReturn returningOldAlias returningNewAlias stmt_location stmt_len",
      [AS_SETS]: "distinctClause",
      "only a rule's NOTIFY can be stored here": "utilityStmt",
      "keeps DDL from dropping a key that GROUP BY relies on": "constraintDeps",
    },
    opaque: {
      MERGE: "mergeActionList mergeTargetRelation mergeJoinCondition",
      "grouping sets": "groupingSets groupDistinct",
    },
  },
  RANGETBLENTRY: {
    modelled: `eref rtekind relid inh perminfoindex joinaliasvars subquery functions funcordinality groupexprs ctename
      ctelevelsup self_reference coltypes values_lists`,
    irrelevant: {
      [SOURCE]: "alias inFromCl join_using_alias",
      [DERIVED]: "relkind rellockmode lateral jointype joinmergedcols joinleftcols joinrightcols",
      [UNSET]: "securityQuals security_barrier",
      [RESULT]: "coltypmods colcollations",
    },
    opaque: { TABLESAMPLE: "tablesample", "a table function": "tablefunc" },
  },
  RANGETBLFUNCTION: {
    modelled: "funcexpr funccolcount funccolnames funccoltypes",
    irrelevant: { [RESULT]: "funccoltypmods funccolcollations", [PLANNING]: "funcparams" },
  },
  RANGETBLREF: { modelled: "rtindex" },
  RELABELTYPE: {
    modelled: "arg resulttype",
    irrelevant: { [RESULT]: "resulttypmod resultcollid", [SOURCE]: "relabelformat" },
  },
  ROWCOMPAREEXPR: { modelled: "opnos inputcollids largs rargs", irrelevant: { [DERIVED]: "cmptype opfamilies" } },
  ROWEXPR: { modelled: "args row_typeid", irrelevant: { [SOURCE]: "row_format colnames" } },
  ROWMARKCLAUSE: {
    irrelevant: { "a query that locks is taken to keep any subset of its rows": "rti strength waitPolicy pushedDown" },
  },
  RTEPERMISSIONINFO: {
    modelled: "relid requiredPerms updatedCols",
    irrelevant: { [DERIVED]: "inh selectedCols insertedCols", [UNSET]: "checkAsUser" },
  },
  SCALARARRAYOPEXPR: {
    modelled: "opno useOr inputcollid args",
    irrelevant: { [DERIVED]: "opfuncid", [UNSET]: "hashfuncid negfuncid" },
  },
  SETOPERATIONSTMT: {
    modelled: "op larg rarg colTypes",
    irrelevant: {
      [RESULT]: "colTypmods",
      "compares by each type's own equality, which is loose if the schema has such a collation":
        "colCollations groupClauses",
    },
    opaque: { "EXCEPT ALL": "all" },
  },
  SETTODEFAULT: { modelled: "typeId", irrelevant: { [RESULT]: "typeMod collation" } },
  SORTGROUPCLAUSE: {
    modelled: "tleSortGroupRef sortop reverse_sort nulls_first",
    irrelevant: { "is the equality of the type's default operator class": "eqop", [PLANNING]: "hashable" },
  },
  SQLVALUEFUNCTION: { modelled: "op type", opaque: { "a rounded time": "typmod" } },
  SUBLINK: { modelled: "subLinkType subLinkId testexpr subselect", irrelevant: { [SOURCE]: "operName" } },
  SUBSCRIPTINGREF: {
    modelled: "refrestype refupperindexpr refexpr",
    irrelevant: { [DERIVED]: "refcontainertype refelemtype", [RESULT]: "reftypmod refcollid" },
    opaque: { "an array slice": "reflowerindexpr", "an assignment to an element": "refassgnexpr" },
  },
  TABLEFUNC: whole(
    "a table function",
    `functype ns_uris ns_names docexpr rowexpr colnames coltypes coltypmods colcollations colexprs coldefexprs colvalexprs
      passingvalexprs notnulls plan ordinalitycol`,
  ),
  TABLESAMPLECLAUSE: whole("TABLESAMPLE", "tsmhandler args repeatable"),
  TARGETENTRY: {
    modelled: "expr resno ressortgroupref resjunk",
    irrelevant: { [SOURCE]: "resname resorigtbl resorigcol" },
  },
  VAR: {
    modelled: "varno varattno vartype varlevelsup",
    irrelevant: { [RESULT]: "vartypmod varcollid", [DERIVED]: "varnullingrels", [SOURCE]: "varnosyn varattnosyn" },
    opaque: { "RETURNING OLD": "varreturningtype" },
  },
  WINDOWCLAUSE: {
    modelled: "partitionClause orderClause winref",
    irrelevant: { [SOURCE]: "name refname copiedOrder" },
    opaque: {
      "a window's frame": `frameOptions startOffset endOffset startInRangeFunc endInRangeFunc inRangeColl inRangeAsc
        inRangeNullsFirst`,
    },
  },
  WINDOWFUNC: {
    modelled: "winfnoid wintype args aggfilter winref",
    irrelevant: { [RESULT]: "wincollid", [DERIVED]: "winstar winagg", [UNSET]: "runCondition" },
    opaque: { "a window's frame": "inputcollid ignore_nulls" },
  },
  XMLEXPR: whole("an XML expression", "op name named_args arg_names args xmloption indent type typmod"),
};
