"""Words that cannot name a column without quotes: they fail, or mean something else, as `user` can.

For a database that the tests run, these are the keywords that did not find their column there. For
the others, they are the words that its makers list as reserved.
"""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Nearly every database reserves these, so none gets them bare.
_COMMON = _words("""
    all and as between by case check constraint create current_date current_time current_timestamp
    default distinct else except exists false for from group having in intersect into is join like
    not null on or order select table then to true union unique when where with
""")

_MYSQL_AND_MARIADB = _COMMON | _words("""
    accessible add alter analyze asc asensitive before bigint binary blob both call cascade change
    char character collate column condition continue convert cross current_user cursor databases
    day_hour day_microsecond day_minute day_second dec decimal declare delayed delete desc describe
    deterministic distinctrow div double drop dual each elseif enclosed escaped exit explain fetch
    float float4 float8 force foreign fulltext grant high_priority hour_microsecond hour_minute
    hour_second if ignore index infile inner inout insensitive insert int int1 int2 int3 int4 int8
    integer interval iterate key keys kill leading leave left limit linear lines load localtime
    localtimestamp lock long longblob longtext loop low_priority match maxvalue mediumblob mediumint
    mediumtext middleint minute_microsecond minute_second mod modifies natural no_write_to_binlog
    numeric optimize optionally out outer outfile over partition precision primary procedure purge
    range read read_write reads real recursive references regexp release rename repeat replace
    require resignal restrict return revoke right rlike row_number rows schemas second_microsecond
    sensitive separator set show signal smallint spatial specific sql sql_big_result
    sql_calc_found_rows sql_small_result sqlexception sqlstate sqlwarning ssl starting straight_join
    terminated tinyblob tinyint tinytext trailing trigger undo unlock unsigned update usage use
    using utc_date utc_time utc_timestamp values varbinary varchar varcharacter varying while write
    xor year_month zerofill
""")

BIGQUERY = _COMMON | _words("""
    any array asc assert_rows_modified at cast collate contains cross cube current current_datetime
    define desc end enum escape exclude extract fetch following full graph_table grouping groups
    hash if ignore inner interval lateral left limit lookup merge natural new no nulls of outer over
    partition preceding proto qualify range recursive respect right rollup rows set some struct
    tablesample treat unbounded unnest using window within
""")

CLICKHOUSE = _COMMON | _words("inf infinity nan")

DUCKDB = _COMMON | _words("""
    analyse analyze anti any array asc asof asymmetric at authorization binary both cast collate
    collation column concurrently cross deferrable desc describe do end fetch foreign freeze full
    glob ilike initially inner isnull lambda lateral leading left limit natural notnull offset only
    outer overlaps pivot pivot_longer pivot_wider placing positional primary qualify references
    returning right semi show similar some summarize symmetric tablesample trailing unpack unpivot
    using variadic verbose window
""")

MARIADB = _MYSQL_AND_MARIADB | _words("""
    current_role delete_domain_id do_domain_ids ignore_domain_ids master_demote_to_replica
    master_demote_to_slave master_ssl_verify_server_cert offset page_checksum parse_vcol_expr
    portion ref_system_id returning stats_auto_recalc stats_persistent stats_sample_pages
""")

MYSQL = _MYSQL_AND_MARIADB | _words("""
    cube cume_dist database dense_rank empty external first_value function generated get grouping
    groups io_after_gtids io_before_gtids json_table lag last_value lateral lead library manual
    nth_value ntile of optimizer_costs option parallel percent_rank qualify rank row schema sets
    stored system tablesample virtual window
""")

ORACLE = _COMMON | _words("""
    access add alter any asc audit binary_double_infinity binary_double_nan binary_float_infinity
    binary_float_nan char cluster column column_value comment compress connect current date
    dbtimezone decimal delete desc drop exclusive file float grant identified immediate increment
    index initial insert integer level localtimestamp lock long maxextents minus mlslabel mode
    modify nested_table_id noaudit nocompress nowait number of offline online option ora_rowscn
    pctfree prior public raw rename resource revoke row rowid rownum rows session sessiontimezone
    set share size smallint start successful synonym sysdate systimestamp trigger uid update user
    validate values varchar varchar2 view whenever
""")

POSTGRES = _COMMON | _words("""
    analyse analyze any array asc asymmetric authorization binary both cast collate collation column
    concurrently cross current_catalog current_role current_schema current_user deferrable desc do
    end fetch foreign freeze full grant ilike initially inner isnull lateral leading left limit
    localtime localtimestamp natural notnull offset only outer overlaps placing primary references
    returning right session_user similar some symmetric tablesample trailing user using variadic
    verbose window
""")

SNOWFLAKE = _COMMON | _words("""
    alter any cast column connect current current_user delete drop following grant ilike increment
    insert localtime localtimestamp minus of qualify regexp revoke rlike row rows sample set some
    start tablesample trigger try_cast update values whenever
""")

SPARK = _COMMON | _words("current_path")

SQLITE = _COMMON | _words("""
    add alter autoincrement cast collate commit deferrable delete drop escape foreign index insert
    isnull limit nothing notnull primary raise references returning set transaction update using
    values
""")

SQL_SERVER = _COMMON | _words("""
    add alter any asc authorization backup begin break browse bulk cascade checkpoint close
    clustered coalesce collate column commit compute contains containstable continue convert cross
    current current_user cursor database dbcc deallocate declare delete deny desc disk distributed
    double drop dump end errlvl escape exec execute exit external fetch file fillfactor foreign
    freetext freetexttable full function goto grant holdlock identity identity_insert identitycol if
    index inner insert key kill left lineno load merge national nocheck nonclustered nullif of off
    offsets open opendatasource openquery openrowset openxml option outer over percent pivot plan
    precision primary print proc procedure public raiserror read readtext reconfigure references
    replication restore restrict return revert revoke right rollback rowcount rowguidcol rule save
    schema securityaudit semantickeyphrasetable semanticsimilaritydetailstable
    semanticsimilaritytable session_user set setuser shutdown some statistics system_user
    tablesample textsize top tran transaction trigger truncate try_convert tsequal unpivot update
    updatetext use user values varying view waitfor while within writetext
""")

TERADATA = _COMMON | _words("""
    abort abortsession abs access_lock account acos acosh add add_months admin after aggregate alias
    alter amp ansidate any arglparen asc asin asinh at atan atan2 atanh atomic authorization ave
    average avg before begin bigint binary blob both bt but byte byteint bytes call case_n
    casespecific cast catalog cd char char2hexint char_length character character_length characters
    chars checkpoint class clob close cluster cm coalesce collation collect column comment commit
    compress connect constructor consume contains continue convert_table_header corr cos cosh count
    covar_pop covar_samp cross cs csum ct ctcontrol cube current current_role current_user cursor cv
    cycle database datablocksize date dateform day deallocate dec decimal declare deferred degrees
    del delete desc descriptor deterministic diagnostic disabled do domain double drop dual dump
    dynamic each echo elseif enabled end eq equals error errorfiles errortables escape et exec
    execute exit exp expand expanding explain external extract fallback fastexport fetch first float
    flush foreign format found freespace full function ge generated get give go goto grant graphic
    grouping gt handler hash hashamp hashbakamp hashbucket hashrow help hour id2bigint identity if
    immediate inconsistent index indicator initiate inner inout input ins insert instance instead
    int integer integerdate interval iterate jar journal key kurtosis language large le leading
    leave left limit ln loading local locator lock locking log logging logon long loop lower lt
    macro map mavg max maximum mcharacters mdiff merge method min mindex minimum minus minute
    mlinreg mload mod mode modifies modify monitor monresource monsession month msubstr msum
    multiset named natural ne new new_table next no none nontemporal normalize nowait nullif
    nullifzero number numeric object objects octet_length of off old old_table only open option
    ordering out outer over overlaps override parameter password percent percent_rank perm permanent
    position precision prepare preserve primary private privileges procedure profile protection
    public qualified qualify quantile queue radians random range_n rank reads real recursive
    references referencing regr_avgx regr_avgy regr_count regr_intercept regr_r2 regr_slope regr_sxx
    regr_sxy regr_syy relative release rename repeat replace replcontrol replication request
    resignal restart restore result resume ret retrieve return returns revalidate revoke right
    rights role rollback rollforward rollup row row_number rowid rows sample sampleid scroll second
    sel session set setresrate sets setsessrate show signal sin sinh skew smallint some soundex
    specific spool sql sqlexception sqltext sqlwarning sqrt ss start startup statement statistics
    stddev_pop stddev_samp stepinfo string_cs subscriber substr substring sum summary suspend tan
    tanh tbl_cs td_anytype td_authid td_host td_rowloadid td_valist temporary terminate threshold
    time timestamp timezone_hour timezone_minute title top trace trailing transaction
    transactiontime transform translate translate_chk trigger trim type uc udtcastas udtcastlparen
    udtmethod udttype udtusage uescape undefined undo until until_changed until_closed upd update
    upper uppercase user using validtime value values var_pop var_samp varbyte varchar vargraphic
    variant_type varying view volatile wait while width_bucket without work xmlplan year zeroifnull
    zone
""")

TRINO = _COMMON | _words("""
    alter cast cross cube current_catalog current_path current_role current_schema current_user
    deallocate delete describe drop end escape execute extract full grouping inner insert json_array
    json_exists json_object json_query json_table json_value left listagg localtime localtimestamp
    natural normalize outer prepare recursive right rollup skip trim uescape unnest using values
""")
