package dev.tenon.jdbc.internal.sql;

import dev.tenon.jdbc.internal.sql.Plan.Control.Command;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sorts a statement into a {@link Plan}. Whatever it does not recognise is refused. */
public final class SqlAnalyzer {
    private static final Set<String> SERVER_WIDE = Set.of("GLOBAL", "PERSIST", "PERSIST_ONLY", "PASSWORD", "DEFAULT");

    private static final Pattern AUTO_COMMIT = Pattern.compile(
            "(?is)SET\\s+(?:SESSION\\s+|LOCAL\\s+)?(?:@@(?:\\w+\\.)?)?`?AUTOCOMMIT`?\\s*(?::?=|TO)?\\s*'?(\\w+)'?");

    private static final Plan NESTED_WRITE = new Plan.Refused(
            "this write inside another statement",
            "its rows cannot be imaged apart from the outer statement",
            "Send the INSERT, UPDATE or DELETE as a statement of its own.");
    private static final Plan PROCEDURE_CALL = new Plan.Refused(
            "a procedure CALL",
            "a stored procedure may write rows unseen",
            "Send its statements from the application, or call it outside the global transaction.");

    private SqlAnalyzer() {}

    public static Plan analyze(String sql, Syntax syntax, boolean prepared) {
        try {
            TokenizedSql source = Lexer.read(sql, syntax, prepared);
            // A server that skips the comment would take a later word for the verb.
            if (source.hasExecutableComment()
                    && LeadingKeyword.of(sql, syntax.settingWords()) == LeadingKeyword.OTHER
                    && WritingWords.areIn(source.all())) {
                return executableComment("this statement");
            }
            List<TokenSpan> statements = source.all().split(";").stream()
                    .filter(statement -> !statement.isEmpty())
                    .toList();
            return statements.size() == 1 ? statement(statements.get(0)) : script(statements);
        } catch (UnreadableSqlException e) {
            return new Plan.Refused(
                    "this statement",
                    "Tenon cannot read it, because " + e.getMessage(),
                    "Correct or simplify it, or run it outside the global transaction.");
        }
    }

    private static Plan script(List<TokenSpan> statements) {
        if (statements.isEmpty()) {
            return new Plan.Read(ReferencedNames.NONE);
        }
        boolean sets = false;
        boolean mayCommit = false;
        boolean mayLock = false;
        boolean isScript = false;
        for (TokenSpan statement : statements) {
            Plan plan = statement(statement);
            if (plan instanceof Plan.Setting setting) {
                sets = true;
                mayCommit |= setting.mayCommit();
            } else if (plan instanceof Plan.Refused) {
                return plan;
            } else if (plan instanceof Plan.Read read) {
                mayLock |= read.mayLock();
            } else {
                isScript = true;
            }
        }
        if (isScript) {
            return statements.get(0).source().hasExecutableComment()
                    ? executableComment("these statements")
                    : new Plan.Script(statements);
        }
        ReferencedNames names = ReferencedNames.of(statements.get(0).source().all());
        return sets ? new Plan.Setting(names, mayCommit) : new Plan.Read(names, mayLock);
    }

    /** The index of the verb, which may follow a WITH clause. */
    static int verbAt(TokenSpan statement) {
        return statement.startsWith("WITH")
                ? statement.find(statement.from(), "SELECT", "INSERT", "UPDATE", "DELETE", "MERGE", "VALUES", "TABLE")
                : statement.from();
    }

    private static Plan statement(TokenSpan all) {
        int verbAt = verbAt(all);
        String verb = verbAt == all.to() ? "SELECT" : all.word(verbAt);
        return switch (verb) {
            case "SELECT", "VALUES", "TABLE", "(", "DECLARE" -> query(all, verbAt);
            case "INSERT", "REPLACE", "MERGE", "UPDATE", "DELETE" -> write(all, verbAt);
            case "SHOW", "DO" ->
                all.syntax().has(Syntax.Feature.VARIABLES) || verb.equals("SHOW") ? read(all) : unknown(all);
            case "HELP", "FETCH", "MOVE", "CLOSE" -> new Plan.Read(ReferencedNames.NONE);
            case "EXPLAIN", "DESCRIBE", "DESC" -> explain(all);
            case "SET", "USE", "RESET" -> setting(all);
            case "BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SAVEPOINT", "RELEASE" -> control(all);
            case "LOCK" -> all.is(all.to() - 1, "MODE") || all.is(all.to() - 2, "MODE") ? read(all) : unknown(all);
            case "CALL" -> all.is(verbAt + 1, "NEXT", "VALUE", "FOR") ? read(all) : PROCEDURE_CALL;
            case "{" -> PROCEDURE_CALL;
            case "CREATE", "DROP" -> Objects.requireNonNullElse(TemporaryTableParser.parse(all), unknown(all));
            default -> unknown(all);
        };
    }

    private static Plan read(TokenSpan all) {
        return new Plan.Read(ReferencedNames.of(all));
    }

    private static Plan query(TokenSpan all, int verbAt) {
        if (hasNestedWrite(all, verbAt)) {
            return Objects.requireNonNullElse(WithWritesParser.parse(all), NESTED_WRITE);
        }
        for (int i = all.from(); i < all.to(); i++) {
            if (all.is(i, "INTO") && all.token(i + 1).kind() != SqlToken.Kind.VARIABLE) {
                return new Plan.Refused(
                        "SELECT ... INTO", "it writes a table or a file", StatementRefusedException.RUN_OUTSIDE);
            }
        }
        Plan plan = LockingReadParser.parse(all, verbAt);
        boolean sets = plan instanceof Plan.Read
                && all.syntax().settingWords().isCalledIn(all.source().text().toLowerCase(Locale.ROOT));
        return sets ? new Plan.Setting(plan.referencedNames(), false) : plan;
    }

    private static Plan write(TokenSpan all, int verbAt) {
        if (all.source().hasExecutableComment()) {
            return executableComment(all.word(verbAt));
        }
        if (hasNestedWrite(all, verbAt)) {
            return Objects.requireNonNullElse(WithWritesParser.parse(all), NESTED_WRITE);
        }
        return all.is(verbAt, "UPDATE") || all.is(verbAt, "DELETE")
                ? ModifyParser.parse(all, verbAt)
                : InsertParser.parse(all, verbAt);
    }

    static boolean hasNestedWrite(TokenSpan all, int verbAt) {
        for (int i = all.from(); i < all.to(); i++) {
            boolean writes = switch (all.word(i)) {
                case "INSERT", "MERGE", "REPLACE" -> all.is(i + 1, "INTO");
                case "UPDATE", "DELETE" ->
                    // A WITH clause can also end in SEARCH ... SET name, or CYCLE ... USING name.
                    (all.is(i - 1, "(") || all.is(i - 1, ")") || all.is(i - 2, "SET") || all.is(i - 2, "USING"))
                            && all.token(i + 1).isName();
                case "OLD", "NEW", "FINAL" -> all.is(i + 1, "TABLE", "(");
                default -> false;
            };
            if (writes && i != verbAt) {
                return true;
            }
        }
        return false;
    }

    private static Plan executableComment(String subject) {
        return new Plan.Refused(
                subject,
                "it has an executable comment (/*! ... */), which only some servers run",
                "Write that part as plain SQL.");
    }

    private static Plan explain(TokenSpan all) {
        if (!all.hasAnyWord("ANALYZE", "ANALYSE")) {
            return new Plan.Read(ReferencedNames.NONE);
        }
        return WritingWords.areIn(all) || all.hasAnyWord("INTO")
                ? new Plan.Refused("EXPLAIN ANALYZE", "it runs the write that it explains", "Leave out ANALYZE.")
                : read(all);
    }

    private static Plan setting(TokenSpan all) {
        Matcher autoCommit = AUTO_COMMIT.matcher(all.text());
        if (autoCommit.matches()) {
            String value = autoCommit.group(1).toUpperCase(Locale.ROOT);
            if (Set.of("1", "ON", "TRUE").contains(value)) {
                return new Plan.Control(Command.AUTO_COMMIT_ON, "", false);
            } else if (Set.of("0", "OFF", "FALSE").contains(value)) {
                return new Plan.Control(Command.AUTO_COMMIT_OFF, "", false);
            }
        }
        for (TokenSpan item : all.after(all.from() + 1).split(",")) {
            String target =
                    item.before(item.find(item.from(), "=", ":=")).text().toUpperCase(Locale.ROOT);
            if (target.contains("AUTOCOMMIT")) {
                return new Plan.Refused("this SET", "it may commit unseen", "Call Connection.setAutoCommit.");
            } else if (SERVER_WIDE.contains(item.word(item.from())) || target.matches("@@(GLOBAL|PERSIST).*")) {
                return new Plan.Refused("this SET", "it outlives the session", StatementRefusedException.RUN_OUTSIDE);
            }
        }
        boolean resetsServer = all.startsWith("RESET") && all.syntax().has(Syntax.Feature.VARIABLES);
        if (resetsServer || all.is(all.from() + 1, "STATEMENT") || hasNestedWrite(all, -1)) {
            return unknown(all);
        }
        boolean mayCommit = all.syntax().has(Syntax.Feature.COMMITTING_SETTINGS)
                && !all.syntax().settingWords().neverCommits(all.word(all.from() + 1));
        return new Plan.Setting(ReferencedNames.of(all), mayCommit);
    }

    private static Plan control(TokenSpan all) {
        if (all.hasAnyWord("PREPARED", "ATOMIC")
                || (all.startsWith("START") && !all.is(all.from() + 1, "TRANSACTION"))) {
            return unknown(all);
        }
        Command command = switch (all.word(all.from())) {
            case "BEGIN", "START" -> Command.BEGIN;
            case "COMMIT", "END" -> Command.COMMIT;
            case "SAVEPOINT" -> Command.SAVEPOINT;
            case "RELEASE" -> Command.RELEASE;
            default -> all.hasAnyWord("TO") ? Command.ROLLBACK_TO : Command.ROLLBACK;
        };
        boolean named = command == Command.SAVEPOINT || command == Command.RELEASE || command == Command.ROLLBACK_TO;
        return new Plan.Control(command, named ? all.name(all.to() - 1) : "", all.is(all.to() - 2, "AND", "CHAIN"));
    }

    private static Plan unknown(TokenSpan all) {
        String verb = all.word(all.from());
        if (WritingWords.DEFINITIONS.contains(verb)) {
            return new Plan.Refused(
                    verb,
                    "DDL has no row images",
                    (verb.equals("TRUNCATE") ? "Use DELETE, or run" : "Run") + " it outside the global transaction.");
        }
        return new Plan.Refused(
                verb.isEmpty() ? "this statement" : verb,
                "it is no query, INSERT, UPDATE or DELETE, and may write or commit unseen",
                StatementRefusedException.RUN_OUTSIDE);
    }
}
