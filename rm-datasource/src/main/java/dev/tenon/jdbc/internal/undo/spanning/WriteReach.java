package dev.tenon.jdbc.internal.undo.spanning;

import dev.tenon.proto.internal.Wire;
import java.util.List;
import java.util.Set;

/**
 * What one SQL string may do in a spanning transaction, beyond the rows that its text names.
 *
 * @param wholeTables those of which it may write any row, or whose rows its constraints may look at
 * @param refusal why it must not run; empty if it may
 */
public record WriteReach(Set<Trait> traits, List<Wire.TableName> wholeTables, String refusal) {
    public enum Trait {
        WRITES,
        /** Not all the tables that it writes are known. */
        UNKNOWN_TABLES,
        /** Its writes or checks may go on after it has returned: in a cursor, or at the commit. */
        RUNS_LATE,
        /** It runs code in which the server allows a commit. */
        CAN_COMMIT,
        /** Not all of that code can be read. */
        HIDES_COMMITS,
        /** The undo log could capture it, and so others may have global locks on its rows. */
        CAPTURABLE,
        CHANGES_SETTINGS,
        CHANGES_SCHEMA
    }

    public boolean is(Trait trait) {
        return traits.contains(trait);
    }
}
