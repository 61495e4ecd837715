/** A stand-in for PostGIS: its types, operators and common functions, with no geometry behind them. */

/** A type that stores and compares its text, and accepts modifiers such as `(point, 4326)`. */
function spatialType(name: string): string {
  const comparisons = Object.entries({ lt: "<", le: "<=", eq: "=", ge: ">=", gt: ">" });
  const internal = "language internal immutable strict as";
  return `
    create type ${name};
    create function ${name}_in(cstring) returns ${name} ${internal} 'textin';
    create function ${name}_out(${name}) returns cstring ${internal} 'textout';
    create function ${name}_typmod_in(cstring[]) returns integer language sql immutable strict as 'select -1';
    create type ${name} (input = ${name}_in, output = ${name}_out, typmod_in = ${name}_typmod_in, like = text);
    create function ${name}_cmp(${name}, ${name}) returns integer ${internal} 'byteacmp';
    ${[...comparisons, ["ne", "<>"]]
      .map(
        ([word, sign]) => `create function ${name}_${word}(${name}, ${name}) returns boolean ${internal} 'bytea${word}';
        create operator ${sign} (leftarg = ${name}, rightarg = ${name}, function = ${name}_${word});`,
      )
      .join("\n")}
    create operator class ${name}_ops default for type ${name} using btree as
      ${comparisons.map(([, sign], index) => `operator ${index + 1} ${sign}`).join(", ")},
      function 1 ${name}_cmp(${name}, ${name});
    ${["json", "jsonb"]
      .map(
        (
          json,
        ) => `create function "${json}"(${name}) returns ${json} language sql immutable strict return to_${json}($1::text);
        create cast (${name} as ${json}) with function "${json}"(${name});`,
      )
      .join("\n")}`;
}

/**
 * PostGIS has many overloads of most functions, so each stand-in takes any arguments. Only a built-in function can, and
 * `symbol` is one whose result has the layout of the type that is returned.
 */
function functions(returns: string, symbol: string, names: string): string {
  const body = `returns ${returns} language internal immutable strict as '${symbol}'`;
  return names
    .split(/\s+/)
    .map((name) => `create function ${name.replace(/^-/, "st_")}(variadic "any") ${body};`)
    .join("\n");
}

const SAYS_YES = "language sql immutable strict return true";

export const POSTGIS = `
  ${spatialType("geometry")}
  ${spatialType("geography")}
  create cast (geometry as geography) without function as implicit;
  create cast (geography as geometry) without function;
  create cast (text as geometry) without function as implicit;
  create cast (geometry as bytea) without function;
  create domain box2d as geometry;
  create domain box3d as geometry;
  ${functions(
    "geometry",
    "text_concat",
    `-makepoint -makepointm -pointz -makeenvelope -makeline -makepolygon -makebox2d -polygon -tileenvelope -setsrid
    -transform -snaptogrid -snap -geomfromtext -geometryfromtext -pointfromtext -linefromtext -polygonfromtext
    -geomfromewkt -geomfromwkb -geomfromewkb -geomfromgeojson -geomfromkml -geomfromgml -geomfromgeohash
    -pointfromgeohash -linefromencodedpolyline -centroid -envelope -boundary -convexhull -concavehull -multi -makevalid
    -pointonsurface -buffer -simplify -simplifypreservetopology -expand -intersection -difference -symdifference -union
    -unaryunion -collect -collectionextract -force2d -force3d -flipcoordinates -reverse -startpoint -endpoint -pointn
    -geometryn -exteriorring -closestpoint -shortestline -lineinterpolatepoint -linesubstring -linemerge -segmentize
    -addpoint -translate -rotate -scale -split -project -reduceprecision -asmvtgeom`,
  )}
  ${functions("geography", "text_concat", "-geogfromtext -geographyfromtext -geogfromwkb")}
  ${functions(
    "float8",
    "dpi",
    `-x -y -z -m -xmin -xmax -ymin -ymax -area -length -length2d -3dlength -perimeter -distance -distancesphere
    -distancespheroid -3ddistance -maxdistance -hausdorffdistance -azimuth -linelocatepoint`,
  )}
  ${functions("integer", "pg_num_nulls", "-srid -npoints -numpoints -numgeometries -ndims -dimension -clusterdbscan")}
  ${functions(
    "text",
    "json_build_array",
    `-astext -asewkt -asgeojson -askml -asgml -assvg -asencodedpolyline -geohash -geometrytype geometrytype
    -isvalidreason`,
  )}
  ${functions("bytea", "text_concat", "-asbinary -asewkb -astwkb")}
  ${functions(
    "boolean",
    "pg_num_nonnulls",
    `-isvalid -issimple -isclosed -isring -intersects -3dintersects -contains -containsproperly -within -covers -coveredby
    -equals -touches -crosses -overlaps -disjoint -dfullywithin -3ddwithin`,
  )}
  ${functions("boolean", "pg_num_nulls", "-isempty")}
  create function st_point(x float8, y float8, srid integer default 0) returns geometry
    language internal immutable strict as 'text_concat';
  create function st_dwithin(geography, geography, float8, use_spheroid boolean default true) returns boolean ${SAYS_YES};
  create function geography_overlaps(geography, geography) returns boolean ${SAYS_YES};
  create function geography_distance_knn(geography, geography) returns float8 language sql immutable strict return 0;
  create operator && (leftarg = geography, rightarg = geography, function = geography_overlaps);
  create operator <-> (leftarg = geography, rightarg = geography, function = geography_distance_knn);
  create function pgis_keep_last(geometry, geometry) returns geometry language sql immutable strict return $2;
  ${["union", "collect", "makeline", "extent"]
    .map((name) => `create aggregate st_${name}(geometry) (sfunc = pgis_keep_last, stype = geometry);`)
    .join("\n")}
  create function pgis_keep_tile(bytea, anyelement, text default '') returns bytea language sql immutable as 'select $1';
  create aggregate st_asmvt(anyelement, text) (sfunc = pgis_keep_tile, stype = bytea);
  create function postgis_version() returns text language sql immutable return '3';
  create table spatial_ref_sys (srid integer primary key, auth_name varchar(256), auth_srid integer,
    srtext varchar(2048), proj4text varchar(2048));
  ${["geometry", "geography"]
    .map(
      (name) => `create view ${name}_columns as select null::name as f_table_schema, null::name as f_table_name,
        null::name as f_${name}_column, 2 as coord_dimension, 0 as srid, '' as type where false;`,
    )
    .join("\n")}`;

/** The names of PostGIS's own functions. A dump has a grant on each one, if the extension is in `public`. */
export const POSTGIS_FUNCTION =
  /^(_?st_|_?postgis_|pgis_|gserialized_|gidx_|spheroid_|overlaps_|geog_|geom[234]d_|box[23]d|(geometry|geography)($|_|type)|(add|drop|update)geometry(column|table|srid)$|(is_contained|contains)_2d$|(populate_geometry_columns|find_srid|get_proj4_from_srid|geomfromewk[bt]|equals|box|bytea|jsonb?|path|point|polygon|text|addauth|checkauth(trigger)?|lockrow|unlockrows|gettransactionid|\w*longtransactions\w*)$)/;
