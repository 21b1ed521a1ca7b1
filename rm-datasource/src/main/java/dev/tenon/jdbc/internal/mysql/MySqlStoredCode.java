package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Trigger;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.SqlToken;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.TriggerBody;
import dev.tenon.jdbc.internal.undo.capture.Catalogue.Routine;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads functions, views and triggers. Every name here has its schema. */
record MySqlStoredCode(ServerTraits server, MySqlRowFormat format) {
    private record ListedTrigger(String name, Trigger.Event event, boolean isBefore) {}

    List<Routine> functions(SqlRunner runner, QualifiedName name) throws SQLException {
        List<Routine> listed = listedFunctions(runner, name);
        if (listed.isEmpty() || listed.get(0).body() == null) {
            return listed;
        }
        // The listed body has lost the escapes in its strings, so it does not show where they end.
        String schema = listed.get(0).schema();
        Sql show = Sql.of("SHOW CREATE FUNCTION " + format.quote(new QualifiedName(schema, name.name())));
        return runner.catalogue(show, result -> {
            String body = withoutKeywordsOfDdl(SqlRunner.text(result, 3));
            return new Routine(schema, body, false, MySqlSyntax.of(SqlRunner.text(result, 2)), "");
        });
    }

    /** A view runs with its definer's rights, so it may use functions and views that this account cannot see. */
    List<Routine> views(SqlRunner runner, QualifiedName name) throws SQLException {
        List<Routine> views = definitions(runner, name);
        TokenSpan text = views.isEmpty() ? null : views.get(0).tokens(MySqlSyntax.DEFAULT);
        if (text == null) {
            return views;
        }
        for (int i = text.from(); i < text.to(); i++) {
            // The server prints a stored function's name in quotes, and a built-in one's without.
            if (text.token(i).kind() == SqlToken.Kind.QUOTED_NAME
                    && text.is(i + 1, "(")
                    && !text.is(text.next(i + 1), "AS", "(")) {
                QualifiedName function =
                        new QualifiedName(text.is(i - 1, ".") ? text.name(i - 2) : name.schema(), text.name(i));
                if (!isColumnList(text, i) && listedFunctions(runner, function).isEmpty()) {
                    return List.of(Routine.hidden(name.schema(), "EXECUTE on the function `" + function + "`"));
                }
            }
        }
        MySqlGrants grants = MySqlGrants.read(runner, server);
        for (QualifiedName table : ReferencedNames.of(text).relations()) {
            if (!table.schema().isEmpty()
                    && !MySqlCatalogue.isSystem(table.schema())
                    && !grants.seesTables(table.schema())
                    && !isListed(runner, table)) {
                return List.of(Routine.hidden(name.schema(), "SELECT on `" + table + "`"));
            }
        }
        return views;
    }

    List<Routine> definitions(SqlRunner runner, QualifiedName view) throws SQLException {
        String query =
                "SELECT TABLE_SCHEMA, VIEW_DEFINITION FROM information_schema.VIEWS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?";
        return runner.catalogue(
                about(view, query), result -> routine(result, "SHOW VIEW on the schema `" + view.schema() + "`"));
    }

    List<Trigger> triggers(SqlRunner runner, QualifiedName table) throws SQLException {
        List<Trigger> triggers = new ArrayList<>();
        for (ListedTrigger trigger : listedTriggers(runner, table)) {
            Routine code = code(runner, table, trigger);
            TokenSpan all = code.tokens(MySqlSyntax.DEFAULT);
            int start = all == null ? 0 : bodyStart(all);
            TriggerBody body = all != null && trigger.isBefore ? TriggerBody.of(all.after(start)) : null;
            triggers.add(Trigger.of(
                    trigger.name,
                    Set.of(trigger.event),
                    Set.of(),
                    trigger.isBefore + " "
                            + (all == null ? "" : all.after(start).text()),
                    body));
        }
        return triggers;
    }

    List<Routine> triggerCode(SqlRunner runner, QualifiedName table) throws SQLException {
        List<Routine> code = new ArrayList<>();
        for (ListedTrigger trigger : listedTriggers(runner, table)) {
            code.add(code(runner, table, trigger));
        }
        if (!MySqlGrants.read(runner, server).seesTriggers(table)) {
            code.add(new Routine(table.schema(), null, false));
        }
        return code;
    }

    private List<ListedTrigger> listedTriggers(SqlRunner runner, QualifiedName table) throws SQLException {
        String query = "SELECT TRIGGER_NAME, EVENT_MANIPULATION, ACTION_TIMING FROM information_schema.TRIGGERS"
                + " WHERE EVENT_OBJECT_SCHEMA = ? AND EVENT_OBJECT_TABLE = ? ORDER BY 1";
        List<ListedTrigger> triggers = new ArrayList<>();
        for (List<String> row : runner.catalogue(about(table, query), result -> SqlRunner.texts(result, 1, 3))) {
            // Since version 12, MariaDB lets one trigger have several events.
            for (Trigger.Event event : Trigger.Event.values()) {
                if (row.get(1).contains(event.name())) {
                    triggers.add(new ListedTrigger(row.get(0), event, row.get(2).equals("BEFORE")));
                }
            }
        }
        return triggers;
    }

    /** The listed statement has lost the escapes in its strings, as a function's body has. */
    private Routine code(SqlRunner runner, QualifiedName table, ListedTrigger trigger) throws SQLException {
        Sql show = Sql.of("SHOW CREATE TRIGGER " + format.quote(new QualifiedName(table.schema(), trigger.name)));
        try {
            return runner.catalogue(
                            show,
                            result -> new Routine(
                                    table.schema(),
                                    SqlRunner.text(result, 3),
                                    false,
                                    MySqlSyntax.of(SqlRunner.text(result, 2)),
                                    ""))
                    .get(0);
        } catch (SQLException e) {
            if (!StaleTableMetadataException.mayExplain(e)) {
                throw e;
            }
            return new Routine(table.schema(), null, false);
        }
    }

    private static int bodyStart(TokenSpan createTrigger) {
        int at = createTrigger.find(createTrigger.from(), "EACH") + 2;
        return createTrigger.is(at, "FOLLOWS") || createTrigger.is(at, "PRECEDES") ? at + 2 : at;
    }

    /** Whether the name before a bracket is the alias of a derived table. */
    private static boolean isColumnList(TokenSpan text, int at) {
        return text.is(at - 1, ")");
    }

    private boolean isListed(SqlRunner runner, QualifiedName table) throws SQLException {
        String query = "SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ?";
        return !runner.catalogue(about(table, query), result -> true).isEmpty();
    }

    private List<Routine> listedFunctions(SqlRunner runner, QualifiedName name) throws SQLException {
        String query = "SELECT ROUTINE_SCHEMA, ROUTINE_DEFINITION FROM information_schema.ROUTINES"
                + " WHERE ROUTINE_SCHEMA = ? AND ROUTINE_NAME = ? AND ROUTINE_TYPE = 'FUNCTION'";
        String grant = server.mariaDb() ? "the right SELECT on mysql.proc" : "the right SHOW_ROUTINE";
        return runner.catalogue(about(name, query), result -> routine(result, grant));
    }

    /** Null for a text that is hidden. */
    private static @Nullable String withoutKeywordsOfDdl(String createFunction) {
        return createFunction.startsWith("CREATE ") ? createFunction.substring("CREATE ".length()) : null;
    }

    private static Routine routine(ResultSet result, String grantIfHidden) throws SQLException {
        String schema = SqlRunner.text(result, 1);
        String body = SqlRunner.text(result, 2);
        return body.isEmpty() ? Routine.hidden(schema, grantIfHidden) : new Routine(schema, body, false);
    }

    private Sql about(QualifiedName name, String query) {
        return Sql.of(query + format.noLimit(), name.schema(), name.name());
    }
}
