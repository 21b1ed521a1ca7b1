package dev.tenon.jdbc.internal.postgres;

import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.TriggerBody;
import dev.tenon.jdbc.internal.sql.UnreadableSqlException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Reads the triggers of a table and of its partitions. */
final class PostgresTriggers {
    private static final int EACH_ROW = 1;
    private static final int BEFORE_EACH_ROW = EACH_ROW | 2;
    private static final Map<Trigger.Event, Integer> EVENT_BITS =
            Map.of(Trigger.Event.INSERT, 4, Trigger.Event.DELETE, 8, Trigger.Event.UPDATE, 16);

    private static final String QUERY = """
            SELECT DISTINCT t.tgname, t.tgtype, l.lanname, p.prosrc, split_part(encode(t.tgargs, 'escape'), chr(92) || '000', 1),
              ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = t.tgrelid AND attnum = ANY (t.tgattr) ORDER BY 1),
              coalesce(substring(pg_get_triggerdef(t.oid) FROM ' WHEN [(](.*)[)] EXECUTE FUNCTION'), ''), c.relkind = 'p',
              current_setting('standard_conforming_strings') = 'on'
            FROM pg_class c JOIN pg_trigger t ON t.tgrelid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid)))
              JOIN pg_proc p ON p.oid = t.tgfoid JOIN pg_language l ON l.oid = p.prolang
            WHERE c.oid = CAST(? AS regclass) AND (NOT t.tgisinternal OR (t.tgparentid <> 0 AND t.tgconstraint = 0))
              AND t.tgenabled IN ('O', 'A') ORDER BY 1, 2, 4""";

    private PostgresTriggers() {}

    static List<Trigger> of(SqlRunner runner, String quotedTable) throws SQLException {
        return runner.list(Sql.of(QUERY, quotedTable), PostgresTriggers::trigger);
    }

    private static Trigger trigger(ResultSet row) throws SQLException {
        int type = row.getInt(2);
        Set<Trigger.Event> events = EnumSet.allOf(Trigger.Event.class);
        events.removeIf(event -> (type & EVENT_BITS.getOrDefault(event, 0)) == 0);
        Set<String> updateOf = new TreeSet<>(List.of((String[]) row.getArray(6).getArray()));
        String source = row.getString(4);
        String argument = row.getString(5);
        String condition = row.getString(7);
        boolean movesRows =
                row.getBoolean(8) && (events.contains(Trigger.Event.INSERT) || events.contains(Trigger.Event.DELETE));
        if (movesRows) {
            // An UPDATE that moves a row to another partition deletes and inserts it.
            events.add(Trigger.Event.UPDATE);
            updateOf.clear();
        }
        // In a DELETE there is no new row, and a trigger that returns it skips the row.
        TriggerBody body = (type & BEFORE_EACH_ROW) == BEFORE_EACH_ROW && !events.contains(Trigger.Event.DELETE)
                ? body(row.getString(3), source, argument, condition, PostgresSyntax.of(row.getBoolean(9)))
                : null;
        Trigger trigger = Trigger.of(
                row.getString(1),
                events,
                updateOf,
                String.join(" ", "" + type, updateOf.toString(), condition, argument, source),
                body);
        return (type & EACH_ROW) == 0 ? trigger.perStatement() : trigger;
    }

    /** The source of a compiled function is its symbol. */
    private static @Nullable TriggerBody body(
            String language, String source, String argument, String condition, Syntax syntax) {
        try {
            TriggerBody guard = TriggerBody.of(
                    Lexer.read("IF " + condition + " THEN NULL", syntax, false).all());
            if (guard == null || guard.calls().stream().anyMatch(call -> !ReferencedNames.isImplicit(call))) {
                return null;
            } else if (language.equals("plpgsql")) {
                return TriggerBody.of(Lexer.read(source, syntax, false).all());
            }
        } catch (UnreadableSqlException unreadable) {
            return null;
        }
        return switch (language + " " + source) {
            case "internal tsvector_update_trigger_byid", "internal tsvector_update_trigger_bycolumn" ->
                TriggerBody.deriving(argument);
            case "c moddatetime" -> TriggerBody.stamping(argument);
            default -> null;
        };
    }
}
