package dev.tenon.jdbc.internal.undo.capture;

import com.github.benmanes.caffeine.cache.Cache;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.SqlAnalyzer;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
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

    private final Catalogue catalogue;
    private final AcceptedSideEffects accepted;

    /** The function that makes a name unsafe, if there is one. */
    private final Cache<Lookup, Optional<QualifiedName>> culprits = TableCache.newCache(MAX_NAMES);

    private final Cache<Lookup, Boolean> stored = TableCache.newCache(MAX_NAMES);

    WritingRoutineCheck(Catalogue catalogue, AcceptedSideEffects accepted) {
        this.catalogue = catalogue;
        this.accepted = accepted;
    }

    void check(SqlRunner runner, SessionSettings session, ReferencedNames names) throws SQLException {
        for (Lookup lookup : lookups(session, names, "")) {
            Optional<QualifiedName> culprit = culprits.getIfPresent(lookup);
            if (culprit == null) {
                culprit = Optional.ofNullable(culprit(runner, session, lookup, new HashSet<>()));
                culprits.put(lookup, culprit);
            }
            if (culprit.isPresent()) {
                String route = culprit.get().equals(lookup.name) ? "" : " through `" + lookup.name + "`";
                throw new StatementRefusedException(
                        "this statement",
                        "it calls the function `" + culprit.get().name() + "`" + route
                                + ", which may write rows unseen",
                        "If the function writes nothing that a rollback should undo, list it in acceptFunctions;"
                                + " otherwise send its statements from the application.");
            }
        }
    }

    /** Whether any of the names is a view or a stored function. */
    boolean anyIsStored(SqlRunner runner, SessionSettings session, ReferencedNames names) throws SQLException {
        for (Lookup lookup : lookups(session, names, "")) {
            Boolean found = stored.getIfPresent(lookup);
            if (found == null) {
                found = !find(runner, lookup).isEmpty();
                stored.put(lookup, found);
            }
            if (found) {
                return true;
            }
        }
        return false;
    }

    void forgetAll() {
        stored.invalidateAll();
        culprits.invalidateAll();
    }

    private @Nullable QualifiedName culprit(SqlRunner runner, SessionSettings session, Lookup lookup, Set<Lookup> seen)
            throws SQLException {
        if (!seen.add(lookup) || (lookup.isCall && AcceptedSideEffects.lists(accepted.functions(), lookup.name))) {
            return null;
        }
        for (Catalogue.Routine routine : find(runner, lookup)) {
            if (routine.body() == null && routine.readOnly()) {
                continue;
            }
            TokenSpan body = routine.tokens(session.syntax());
            if (body == null || (!routine.readOnly() && SqlAnalyzer.bodyMayWrite(body))) {
                return lookup.name;
            }
            for (Lookup nested : lookups(session, ReferencedNames.of(body), routine.schema())) {
                QualifiedName culprit = culprit(runner, session, nested, seen);
                if (culprit != null) {
                    return culprit;
                }
            }
        }
        return null;
    }

    private List<Catalogue.Routine> find(SqlRunner runner, Lookup lookup) throws SQLException {
        return lookup.isCall ? catalogue.functions(runner, lookup.name) : catalogue.views(runner, lookup.name);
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
