package dev.tenon.jdbc.internal.schema;

import dev.tenon.jdbc.internal.sql.TriggerBody;
import java.util.EnumSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A trigger of a table.
 *
 * @param updateOf if it names any columns, an UPDATE fires it only by setting one of them
 * @param fingerprint changes with its definition
 * @param body null unless it only sets columns of its own row
 */
public record Trigger(
        String name,
        Set<Event> events,
        Set<String> updateOf,
        int fingerprint,
        @Nullable TriggerBody body,
        boolean isAccepted,
        boolean isPerStatement) {
    public enum Event {
        INSERT,
        UPDATE,
        DELETE
    }

    /** Stands for whatever triggers the account has no right to see. */
    public static final Trigger HIDDEN = of("", EnumSet.allOf(Event.class), Set.of(), "", null);

    /** The code is all that defines it, beside its name and events. */
    public static Trigger of(
            String name, Set<Event> events, Set<String> updateOf, String code, @Nullable TriggerBody body) {
        int fingerprint = StableHash.of(name + " " + new TreeSet<>(events) + " " + code);
        return new Trigger(name, events, updateOf, fingerprint, body, false, false);
    }

    /** The user has chosen to let it do whatever it does. */
    public Trigger accepted() {
        return new Trigger(name, events, updateOf, fingerprint, null, true, isPerStatement);
    }

    /** It fires even for a statement that finds no row. */
    public Trigger perStatement() {
        return new Trigger(name, events, updateOf, fingerprint, body, isAccepted, true);
    }

    public boolean isHidden() {
        return name.isEmpty();
    }

    /** Whether it may do things that no undo takes back, and that the user has not accepted. */
    public boolean isUnsafe() {
        return body == null && !isAccepted;
    }

    public boolean firesOn(Event event, Predicate<String> setsColumn) {
        return events.contains(event)
                && (event != Event.UPDATE
                        || updateOf.isEmpty()
                        || updateOf.stream().anyMatch(setsColumn));
    }
}
