package dev.tenon.jdbc.internal.read;

import com.github.benmanes.caffeine.cache.Cache;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableNames;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.QueryBlock;
import dev.tenon.jdbc.internal.sql.ReadShape;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.Catalogue;
import dev.tenon.jdbc.internal.undo.capture.Catalogue.Relation;
import dev.tenon.jdbc.internal.undo.capture.Catalogue.Routine;
import dev.tenon.jdbc.internal.undo.capture.DatabaseModel;
import dev.tenon.jdbc.internal.undo.capture.SessionSettings;
import dev.tenon.jdbc.internal.undo.capture.SessionView;
import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the tables that a name stands for, also behind views and stored code. Thread-safe. */
final class RelationResolver {
    private static final int MAX_NAMES = 10_000;

    private enum Question {
        RELATION,
        /** Stored code may search other schemas than the session does. */
        RELATION_IN_CODE,
        FUNCTION,
        PROCEDURE,
        VIEW,
        TRIGGERS,
        WRITTEN
    }

    private interface CodeQuery {
        List<Routine> run(SqlRunner runner, QualifiedName name) throws SQLException;
    }

    private record Lookup(Question question, String namespace, QualifiedName name, int schemaVersion) {}

    private final DatabaseModel database;
    private final TableNames names;
    private final Cache<Lookup, List<Relation>> relations = TableCache.newCache(MAX_NAMES);
    private final Cache<Lookup, List<Routine>> routines = TableCache.newCache(MAX_NAMES);

    RelationResolver(DatabaseModel database, TableNames names) {
        this.database = database;
        this.names = names;
    }

    Search in(SessionView view) throws SQLException {
        return new Search(view, view.settings());
    }

    KnownTables known(SessionView view) {
        return new KnownTables(database.tables(), view.lastKnownSettings().namespace(), names);
    }

    /** The lookups for one statement. It gathers the tables that are read in ways that the statement does not show. */
    final class Search {
        private final SessionView view;
        private final SessionSettings session;
        private final Set<Lookup> seen = new HashSet<>();
        private final Set<Wire.TableName> wholeTables = new LinkedHashSet<>();

        private Search(SessionView view, SessionSettings session) {
            this.view = view;
            this.session = session;
        }

        List<Wire.TableName> wholeTables() {
            return List.copyOf(wholeTables);
        }

        KnownTables known() {
            return RelationResolver.this.known(view);
        }

        boolean foldsNames() {
            return view.foldsNames();
        }

        /** Null if there is no table to describe, and then all that the name stands for is read whole. */
        @Nullable
        Table describe(QualifiedName name) throws SQLException {
            Lookup lookup = lookup(Question.RELATION, name);
            // A table that was missing may have been created since.
            relations.asMap().remove(lookup, List.<Relation>of());
            List<Relation> found = relations(lookup);
            if (!found.isEmpty() && found.stream().allMatch(relation -> relation.kind() == Relation.Kind.TABLE)) {
                Table table = tryDescribe(name);
                if (table != null) {
                    for (Relation relation : found) {
                        addQueries(relation);
                    }
                    return table;
                }
                relations.put(lookup, found.stream().map(Relation::undescribed).toList());
            }
            addRelation(lookup, false);
            return null;
        }

        /** Whether a policy or an inheriting table has a say in what this described table shows. */
        boolean hasHiddenParts(QualifiedName name) throws SQLException {
            return relations(lookup(Question.RELATION, name)).stream()
                    .anyMatch(found -> !found.queries().isEmpty());
        }

        /** For something that may read any of the resource's tables. */
        void addUnknown() {
            wholeTables.addAll(anyTable());
        }

        List<Wire.TableName> anyTable() {
            return List.of(known().any(), names.read(new QualifiedName(session.schema(), "")));
        }

        List<Routine> functions(QualifiedName name) throws SQLException {
            return code(lookup(Question.FUNCTION, name), catalogue()::functions);
        }

        List<Routine> views(QualifiedName name) throws SQLException {
            return code(lookup(Question.VIEW, name), catalogue()::views);
        }

        List<Routine> triggers(QualifiedName table) throws SQLException {
            return code(lookup(Question.TRIGGERS, table), catalogue()::triggerCode);
        }

        List<Routine> procedures(QualifiedName name, SpanningDialect dialect) throws SQLException {
            return code(lookup(Question.PROCEDURE, name), dialect::procedures);
        }

        /** For something that may read any table of any resource. */
        void addEverything() {
            wholeTables.add(Wire.TableName.getDefaultInstance());
        }

        void addCalls(Set<QualifiedName> calls, String schema) throws SQLException {
            for (QualifiedName call : calls) {
                addCode(lookup(Question.FUNCTION, qualify(call, schema)));
            }
        }

        /** All that a text may name. */
        void addNames(ReferencedNames mentioned, String schema) throws SQLException {
            addCalls(mentioned.calls(), schema);
            for (QualifiedName name : mentioned.relations()) {
                addRelation(lookup(Question.RELATION_IN_CODE, qualify(name, schema)), false);
            }
        }

        /** All that any write to this table may look at, also through its constraints and cascades. */
        void addWrittenTable(QualifiedName name) throws SQLException {
            Table table = seen.add(lookup(Question.WRITTEN, name)) ? describe(name) : null;
            if (table != null) {
                wholeTables.add(names.read(table));
                addWriteEffects(table);
                table.definition().parents().forEach(key -> wholeTables.add(names.read(key.parentRoot())));
                for (ForeignKey key : table.definition().children()) {
                    wholeTables.add(names.read(key.childRoot()));
                    if (key.cascades()) {
                        addWrittenTable(key.child());
                    }
                }
            }
        }

        /** What a write to this table sets off. */
        void addWriteEffects(Table table) throws SQLException {
            for (ReferencedNames calls : table.definition().code().allCalls()) {
                addNames(calls, "");
            }
            if (table.hasTriggers()) {
                addCode(lookup(Question.TRIGGERS, table.name()));
            }
        }

        private @Nullable Table tryDescribe(QualifiedName name) throws SQLException {
            try {
                Table table = database.tables().get(view.runner(), session.namespace(), name);
                return table.columns().isEmpty() ? null : table;
            } catch (SQLException e) {
                // The user may have the right to read only some of its columns.
                if (e instanceof StatementRefusedException || StaleTableMetadataException.mayExplain(e)) {
                    return null;
                }
                throw e;
            }
        }

        /** @param mustExist whether a name that the catalogue does not show is hidden from this user */
        private void addRelation(Lookup lookup, boolean mustExist) throws SQLException {
            if (!seen.add(lookup)) {
                return;
            }
            List<Relation> found = relations(lookup);
            if (found.isEmpty()) {
                wholeTables.add(
                        mustExist
                                ? Wire.TableName.getDefaultInstance()
                                : names.read(qualify(lookup.name, session.schema())));
            }
            for (Relation relation : found) {
                switch (relation.kind()) {
                    case TABLE, UNDESCRIBED_TABLE -> wholeTables.add(names.read(relation.root()));
                    case OPAQUE -> addEverything();
                    case DERIVED -> {}
                }
                addQueries(relation);
            }
        }

        private void addQueries(Relation relation) throws SQLException {
            for (String query : relation.queries()) {
                ReadShape shape = ReadShape.of(query, session.syntax(), false, null);
                if (!shape.isComplete()) {
                    addUnknown();
                    addNames(shape.names(), "");
                }
                // One database prints a function's name for the session, and another for the view's own schema.
                addCalls(shape.names().calls(), "");
                addCalls(shape.names().calls(), relation.root().schema());
                for (QueryBlock block : shape.blocks()) {
                    for (QueryBlock.Source source : block.sources()) {
                        QualifiedName name = source.name();
                        if (name != null) {
                            addRelation(
                                    lookup(Question.RELATION, name),
                                    !name.schema().isEmpty());
                        }
                    }
                }
            }
        }

        private void addCode(Lookup lookup) throws SQLException {
            if (!seen.add(lookup)) {
                return;
            }
            for (Routine routine :
                    lookup.question == Question.FUNCTION ? functions(lookup.name) : triggers(lookup.name)) {
                TokenSpan body = routine.tokens(session.syntax());
                if (body == null || body.hasAnyWord("EXECUTE", "CALL")) {
                    addUnknown();
                }
                if (body != null) {
                    addNames(ReferencedNames.ofBody(body), routine.schema());
                }
            }
        }

        private List<Routine> code(Lookup lookup, CodeQuery query) throws SQLException {
            List<Routine> found = routines.getIfPresent(lookup);
            if (found == null) {
                found = query.run(view.runner(), lookup.name);
                routines.put(lookup, found);
            }
            return found;
        }

        private Catalogue catalogue() {
            return database.dialect().catalogue();
        }

        private List<Relation> relations(Lookup lookup) throws SQLException {
            List<Relation> found = relations.getIfPresent(lookup);
            if (found == null) {
                boolean inCode = lookup.question == Question.RELATION_IN_CODE;
                found = database.dialect().catalogue().relations(view.runner(), lookup.name, inCode);
                relations.put(lookup, found);
            }
            return found;
        }

        private Lookup lookup(Question question, QualifiedName name) {
            return new Lookup(question, session.namespace(), name, database.schemaVersion());
        }
    }

    static QualifiedName qualify(QualifiedName name, String schema) {
        return name.schema().isEmpty() ? new QualifiedName(schema, name.name()) : name;
    }
}
