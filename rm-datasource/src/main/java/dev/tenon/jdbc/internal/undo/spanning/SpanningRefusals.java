package dev.tenon.jdbc.internal.undo.spanning;

import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import java.util.Set;

/** What a spanning transaction cannot run, as far as the text tells. */
public final class SpanningRefusals {
    private SpanningRefusals() {}

    /** The cause is a clause without its full stop. */
    public static StatementRefusedException exception(String cause) {
        return new StatementRefusedException("Cannot do this in a local transaction that spans the global one: " + cause
                + ". Nothing was changed. Do it in a local transaction of its own, or outside the global transaction.");
    }

    /** The cause for one of a string's statements, which has this plan on its own; empty if there is none. */
    public static String of(TokenSpan statement, Plan plan, SpanningDialect dialect) {
        String verb = statement.word(statement.from());
        if (plan instanceof Plan.Control control) {
            return control.endsTransactionOrBeginsOne() ? wouldEnd(verb) : "";
        } else if (plan instanceof Plan.Setting setting) {
            return setting.mayCommit() ? wouldEnd("this SET") : "";
        } else if (plan instanceof Plan.LockingRead) {
            return "Tenon cannot see the rows that this query locks, so it could return an undecided write."
                    + " Send a plain SELECT ... FROM table ... FOR UPDATE on its own";
        } else if (!(plan instanceof Plan.Irregular)) {
            return "";
        } else if (statement.hasAnyWord("OUTFILE", "DUMPFILE")) {
            return "a rollback would leave the file behind";
        }
        boolean controls = Set.of("BEGIN", "START", "COMMIT", "END", "ROLLBACK", "ABORT", "SET", "RESET")
                        .contains(verb)
                || statement.startsWith("PREPARE", "TRANSACTION");
        return controls || dialect.mayCommit(statement) ? wouldEnd(verb.isEmpty() ? "this statement" : verb) : "";
    }

    public static String wouldEnd(String subject) {
        return subject + " may end it early";
    }
}
