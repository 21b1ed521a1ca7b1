package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.Map;
import java.util.regex.Pattern;

/** Refuses the servers and server settings under which an undo could be wrong, or could never finish. */
final class ServerCheck {
    /** What the versions of servers say that speak the protocol, but store and lock rows in their own way. */
    private static final Pattern OTHER_SERVERS = Pattern.compile(
            "(?i)TiDB|OceanBase|Vitess|PlanetScale|SingleStore|MemSQL|StarRocks|Doris|TDDL|PolarDB-X|-PXC-|DRDS|Dolt|Xpand|Clustrix|MatrixOne|ShardingSphere|MyCat|ClickHouse");

    private ServerCheck() {}

    /** Returns some of the session's variables. One that a version lacks is left out. */
    static Map<String, String> require(SqlRunner runner) throws SQLException {
        String version = runner.one(Sql.of("SELECT VERSION() LIMIT 1"), result -> SqlRunner.text(result, 1));
        if (OTHER_SERVERS.matcher(version).find()) {
            throw StatementRefusedException.ofUnverifiedServer(version);
        }
        Map<String, String> variables = new HashMap<>();
        Sql show = Sql.of("SHOW VARIABLES WHERE Variable_name IN ('version_comment', 'innodb_page_size', 'log_bin',"
                + " 'sql_log_bin', 'binlog_format', 'innodb_snapshot_isolation')");
        runner.list(show, result -> SqlRunner.texts(result, 1, 2))
                .forEach(row -> variables.put(row.get(0), row.get(1)));
        String comment = variables.getOrDefault("version_comment", "");
        if (OTHER_SERVERS.matcher(comment).find() || !variables.containsKey("innodb_page_size")) {
            throw StatementRefusedException.ofUnverifiedServer(version + " " + comment);
        } else if ("ON".equals(variables.get("log_bin"))
                && "ON".equals(variables.get("sql_log_bin"))
                && "STATEMENT".equals(variables.get("binlog_format"))) {
            throw new StatementRefusedException(
                    "The undo log does not run with binlog_format=STATEMENT, under which InnoDB takes no"
                            + " writes at READ COMMITTED. Nothing was changed. Set it to ROW or MIXED.");
        }
        return variables;
    }
}
