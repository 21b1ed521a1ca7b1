package dev.tenon.jdbc.internal.undo.capture;

import com.github.benmanes.caffeine.cache.Cache;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.WritingWords;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Refuses statements that reach a function which can write. It reads the bodies, because MySQL does not enforce what a
 * function declares, and PostgreSQL's default is to declare that it may write. Thread-safe.
 */
final class WritingRoutineCheck {
    private static final int MAX_NAMES = 10_000;

    private record Lookup(String namespace, QualifiedName name, boolean isCall) {}

    private record Culprit(Lookup lookup, String missingGrant) {}

    private final Catalogue catalogue;
    private final AcceptedSideEffects accepted;

    private final Runnable onRedefinition;

    /** The names that stand for no code that could be redefined. All others are looked up for each statement. */
    private final Cache<Lookup, List<Catalogue.Routine>> fixed = TableCache.newCache(MAX_NAMES);

    private final Cache<Lookup, List<Catalogue.Routine>> lastSeen = TableCache.newCache(MAX_NAMES);

    WritingRoutineCheck(Catalogue catalogue, AcceptedSideEffects accepted, Runnable onRedefinition) {
        this.catalogue = catalogue;
        this.accepted = accepted;
        this.onRedefinition = onRedefinition;
    }

    void check(SqlRunner runner, SessionSettings session, ReferencedNames names) throws SQLException {
        Set<Lookup> seen = new HashSet<>();
        for (Lookup lookup : lookups(session, names, "")) {
            Culprit culprit = culprit(runner, session, lookup, seen);
            if (culprit != null) {
                throw refusal(culprit, culprit.lookup.equals(lookup) ? "" : " through `" + lookup.name + "`");
            }
        }
    }

    /** Whether any of the names is a view or a stored function. */
    boolean anyIsStored(SqlRunner runner, SessionSettings session, ReferencedNames names) throws SQLException {
        for (Lookup lookup : lookups(session, names, "")) {
            if (!isFixed(find(runner, lookup))) {
                return true;
            }
        }
        return false;
    }

    void forgetAll() {
        fixed.invalidateAll();
    }

    private static StatementRefusedException refusal(Culprit culprit, String route) {
        String name = culprit.lookup.name.name();
        if (!culprit.lookup.isCall && !culprit.missingGrant.isEmpty()) {
            return new StatementRefusedException(
                    "this statement",
                    "it reads the view `" + name + "`" + route
                            + ", and this account cannot see whether that calls a function which writes",
                    "Grant it " + culprit.missingGrant + ".");
        }
        return new StatementRefusedException(
                "this statement",
                "it calls the function `" + name + "`" + route + ", which may write rows unseen",
                (culprit.missingGrant.isEmpty() ? "" : "Tenon could read it with " + culprit.missingGrant + ". ")
                        + "If the function writes nothing that a rollback should undo, list it in acceptFunctions;"
                        + " otherwise send its statements from the application.");
    }

    private @Nullable Culprit culprit(SqlRunner runner, SessionSettings session, Lookup lookup, Set<Lookup> seen)
            throws SQLException {
        if (!seen.add(lookup) || (lookup.isCall && AcceptedSideEffects.lists(accepted.functions(), lookup.name))) {
            return null;
        }
        for (Catalogue.Routine routine : find(runner, lookup)) {
            if (routine.body() == null && routine.readOnly()) {
                continue;
            }
            TokenSpan body = routine.tokens(session.syntax());
            if (body == null || (!routine.readOnly() && WritingWords.areIn(body))) {
                return new Culprit(lookup, routine.missingGrant());
            }
            for (Lookup nested : lookups(session, ReferencedNames.of(body), routine.schema())) {
                Culprit culprit = culprit(runner, session, nested, seen);
                if (culprit != null) {
                    return culprit;
                }
            }
        }
        return null;
    }

    private List<Catalogue.Routine> find(SqlRunner runner, Lookup lookup) throws SQLException {
        List<Catalogue.Routine> found = fixed.getIfPresent(lookup);
        if (found != null) {
            return found;
        }
        found = lookup.isCall ? catalogue.functions(runner, lookup.name) : catalogue.views(runner, lookup.name);
        List<Catalogue.Routine> earlier = lastSeen.getIfPresent(lookup);
        // Code that has just been dropped may be back in a moment.
        (earlier == null && isFixed(found) ? fixed : lastSeen).put(lookup, found);
        if (earlier != null && !earlier.equals(found)) {
            onRedefinition.run();
        }
        return found;
    }

    /** Compiled code that is trusted has no body. */
    private static boolean isFixed(List<Catalogue.Routine> routines) {
        return routines.stream()
                .allMatch(routine -> routine.readOnly()
                        && (routine.body() == null || routine.body().isEmpty()));
    }

    private static List<Lookup> lookups(SessionSettings session, ReferencedNames names, String schema) {
        List<Lookup> lookups = new ArrayList<>();
        UnaryOperator<QualifiedName> qualify =
                name -> name.schema().isEmpty() ? new QualifiedName(schema, name.name()) : name;
        names.calls().forEach(name -> lookups.add(new Lookup(session.namespace(), qualify.apply(name), true)));
        names.relations().forEach(name -> lookups.add(new Lookup(session.namespace(), qualify.apply(name), false)));
        return lookups;
    }
}
