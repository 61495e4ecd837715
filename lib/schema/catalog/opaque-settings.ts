/** The settings of a role or a database that change what stored code does, with the values that the engine assumes. */
export const ASSUMED_SETTINGS: Readonly<Record<string, RegExp>> = {
  session_replication_role: /^(origin|local)$/i,
  transform_null_equals: /^(off|false|no|0)$/i,
  array_nulls: /^(on|true|yes|1)$/i,
  standard_conforming_strings: /^(on|true|yes|1)$/i,
  "plpgsql.check_asserts": /^(on|true|yes|1)$/i,
  "plpgsql.variable_conflict": /^error$/i,
};

export const OPAQUE_SETTINGS = Object.keys(ASSUMED_SETTINGS);
