package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.schema.TableNames;
import dev.tenon.jdbc.internal.sql.LeadingKeyword;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.ReadShape;
import dev.tenon.jdbc.internal.sql.ReferencedNames;
import dev.tenon.jdbc.internal.sql.SqlAnalyzer;
import dev.tenon.jdbc.internal.sql.Syntax;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.UnreadableSqlException;
import dev.tenon.jdbc.internal.sql.WriteTargets;
import dev.tenon.jdbc.internal.undo.capture.Catalogue.Routine;
import dev.tenon.jdbc.internal.undo.capture.TableCache;
import dev.tenon.jdbc.internal.undo.spanning.SpanningDialect;
import dev.tenon.jdbc.internal.undo.spanning.SpanningRefusals;
import dev.tenon.jdbc.internal.undo.spanning.WriteReach;
import dev.tenon.jdbc.internal.undo.spanning.WriteReach.Trait;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** Follows one SQL string through procedures, functions, views, triggers and cascades, to all that it may write. */
final class WriteReachFinder {
    /** The verbs of statements that {@link WriteTargets} can follow. */
    private static final Set<String> FOLLOWED =
            Set.of("INSERT", "REPLACE", "MERGE", "UPDATE", "DELETE", "WITH", "CALL", "{");

    private record Visit(String kind, QualifiedName name) {}

    private final RelationResolver.Search search;
    private final SpanningDialect dialect;
    private final Syntax syntax;
    private final Set<Trait> traits = EnumSet.noneOf(Trait.class);
    private final Set<Wire.TableName> wholeTables = new LinkedHashSet<>();
    private final Set<Visit> seen = new HashSet<>();
    private String refusal = "";

    WriteReachFinder(RelationResolver.Search search, SpanningDialect dialect, Syntax syntax) {
        this.search = search;
        this.dialect = dialect;
        this.syntax = syntax;
    }

    WriteReach find(String sql, boolean prepared, Plan plan, ReadShape shape, ReadPlan reads) throws SQLException {
        if (plan instanceof Plan.Irregular) {
            traits.add(Trait.WRITES);
            try {
                script(Lexer.read(sql, syntax, prepared).all(), prepared);
            } catch (UnreadableSqlException e) {
                refuse("Tenon cannot read it, because " + e.getMessage());
            }
        } else {
            names(plan.referencedNames(), "");
        }
        if (plan instanceof Plan.Write write && !(plan instanceof Plan.Irregular)) {
            write(write, shape, reads.written());
        }
        if (!wholeTables.isEmpty()) {
            traits.addAll(Set.of(Trait.WRITES, Trait.RUNS_LATE));
        }
        return new WriteReach(traits, List.copyOf(wholeTables), refusal);
    }

    /** A write that the undo log understands, whose own rows and constraints {@link WrittenTable} knows. */
    private void write(Plan.Write write, ReadShape shape, List<WrittenTable> written) throws SQLException {
        traits.add(Trait.WRITES);
        if (wholeTables.isEmpty()
                && !written.isEmpty()
                && written.stream().allMatch(target -> TableCache.takesWrites(target.table()))) {
            traits.add(Trait.CAPTURABLE);
        }
        if (!shape.isComplete()) {
            targets(WriteTargets.of(write.all()), "");
        }
        for (WrittenTable target : written) {
            effects(target.table(), !target.onlyInserts());
            if (write instanceof Plan.Insert insert && !insert.mergeKey().isEmpty()) {
                wholeTables.add(search.known().names().read(target.table()));
            }
        }
        List<TableRef> named =
                write instanceof Plan.Modify modify ? modify.tables() : List.of(((Plan.Insert) write).table());
        boolean mayWriteAny = written.isEmpty() || syntax.has(Syntax.Feature.MULTI_TABLE_WRITES);
        for (TableRef ref : mayWriteAny ? named : List.<TableRef>of()) {
            QualifiedName name = ref.name();
            if (name != null && search.describe(name) == null) {
                target(name);
            }
        }
        if (written.isEmpty()) {
            unknownTables();
        }
    }

    private void script(TokenSpan all, boolean prepared) throws SQLException {
        if (all.startsWith("BEGIN", "NOT", "ATOMIC")) {
            traits.add(Trait.CAN_COMMIT);
            refuseIf(dialect.bodyMayCommit(all), "this block");
        } else {
            for (TokenSpan statement : all.split(";")) {
                if (!statement.isEmpty()) {
                    statement(statement, prepared);
                }
            }
        }
        if (refusal.isEmpty()) {
            code(all, "");
        }
    }

    private void statement(TokenSpan statement, boolean prepared) {
        // The text of a part could lack the start or the end of such a comment.
        Plan plan = statement.source().hasExecutableComment()
                ? new Plan.Refused("", "", "")
                : SqlAnalyzer.analyze(statement.text(), syntax, prepared);
        refuse(SpanningRefusals.of(statement, plan, dialect));
        String verb = statement.word(statement.from());
        if (plan instanceof Plan.Setting) {
            traits.add(Trait.CHANGES_SETTINGS);
            // The names in later statements may mean other tables.
            if (syntax.settingWords().isNamedIn(statement.text(), 0)) {
                wholeTables.add(Wire.TableName.getDefaultInstance());
                unknownTables();
            }
        } else if (plan instanceof Plan.Irregular && !FOLLOWED.contains(verb)) {
            unknownTables(statement);
            if (LeadingKeyword.of(verb, syntax.settingWords()) == LeadingKeyword.DEFINITION) {
                traits.add(Trait.CHANGES_SCHEMA);
            }
        }
    }

    private void code(TokenSpan code, String schema) throws SQLException {
        WriteTargets targets = WriteTargets.of(code);
        if (targets.hasDynamicSql()) {
            hiddenCode(dialect.proceduresCanCommit());
        }
        if (targets.hasDynamicSql() || !targets.isComplete()) {
            unknownTables(code);
        }
        targets(targets, schema);
        names(ReferencedNames.of(code), schema);
    }

    private void targets(WriteTargets targets, String schema) throws SQLException {
        for (QualifiedName table : targets.tables()) {
            target(RelationResolver.qualify(table, schema));
        }
        for (QualifiedName procedure : targets.procedures()) {
            procedure(RelationResolver.qualify(procedure, schema));
        }
    }

    private void procedure(QualifiedName name) throws SQLException {
        if (!seen.add(new Visit("procedure", name))) {
            return;
        }
        traits.add(Trait.WRITES);
        if (dialect.proceduresCanCommit()) {
            traits.add(Trait.CAN_COMMIT);
        }
        for (Routine routine : search.procedures(name, dialect)) {
            TokenSpan body = routine.tokens(syntax);
            if (body == null) {
                hiddenCode(dialect.proceduresCanCommit());
            } else {
                refuseIf(dialect.bodyMayCommit(body), "a statement in the procedure `" + name + "`");
                if (syntax.settingWords().isNamedIn(body.text(), 0)) {
                    traits.add(Trait.CHANGES_SETTINGS);
                }
                code(body, routine.schema());
            }
        }
    }

    private void names(ReferencedNames names, String schema) throws SQLException {
        for (QualifiedName call : names.calls()) {
            QualifiedName name = RelationResolver.qualify(call, schema);
            if (seen.add(new Visit("function", name))) {
                routines(search.functions(name));
            }
        }
        for (QualifiedName relation : names.relations()) {
            QualifiedName name = RelationResolver.qualify(relation, schema);
            if (seen.add(new Visit("view", name))) {
                routines(search.views(name));
            }
        }
    }

    private void routines(List<Routine> routines) throws SQLException {
        for (Routine routine : routines) {
            TokenSpan body = routine.tokens(syntax);
            if (body != null && routine.readOnly()) {
                names(ReferencedNames.of(body), routine.schema());
            } else if (body != null) {
                code(body, routine.schema());
            } else if (!routine.readOnly() || routine.body() != null) {
                hiddenCode(dialect.functionsCanCommit());
            }
        }
    }

    /** A table of which any row may be written in any way. */
    private void target(QualifiedName name) throws SQLException {
        if (!seen.add(new Visit("target", name))) {
            return;
        }
        Table table = search.describe(name);
        if (table == null) {
            unknownTables();
            wholeTables.addAll(search.wholeTables());
            return;
        }
        TableNames names = search.known().names();
        wholeTables.add(names.read(table));
        table.definition().parents().forEach(key -> wholeTables.add(names.read(key.parentRoot())));
        for (ForeignKey key : table.definition().children()) {
            wholeTables.add(names.read(key.childRoot()));
            if (key.cascades()) {
                target(key.child());
            }
        }
        effects(table, false);
    }

    /** What a write to this table sets off. */
    private void effects(Table table, boolean followCascades) throws SQLException {
        TableDefinition definition = table.definition();
        if (!dialect.isTransactional(definition)) {
            refuse("the table " + table + " cannot roll back, as " + definition.obstacle());
        } else if (table.name().name().equalsIgnoreCase(TableCache.UNDO_TABLE)
                || table.name().name().equalsIgnoreCase(TableCache.RESOURCE_TABLE)) {
            refuse(table + " is Tenon's own table");
        } else if (!definition.obstacle().isEmpty()
                || !definition.missingGrant().isEmpty()) {
            // A rule, an inheriting table or a hidden cascade may take the write elsewhere.
            unknownTables();
        }
        if (Stream.concat(definition.parents().stream(), definition.children().stream())
                        .anyMatch(ForeignKey::deferrable)
                || !definition.indexes().stream().allMatch(TableDefinition.Index::immediate)) {
            traits.add(Trait.RUNS_LATE);
        }
        for (ReferencedNames calls : definition.code().allCalls()) {
            names(calls, "");
        }
        if (table.hasTriggers() && seen.add(new Visit("triggers", table.name()))) {
            traits.add(Trait.RUNS_LATE);
            routines(search.triggers(table.name()));
        }
        for (ForeignKey key : followCascades ? definition.children() : List.<ForeignKey>of()) {
            Table child =
                    key.cascades() && seen.add(new Visit("cascade", key.child())) ? search.describe(key.child()) : null;
            if (child != null) {
                effects(child, true);
            }
        }
    }

    private void hiddenCode(boolean canCommit) {
        unknownTables();
        if (canCommit) {
            traits.addAll(Set.of(Trait.CAN_COMMIT, Trait.HIDES_COMMITS));
        }
    }

    private void unknownTables() {
        traits.add(Trait.UNKNOWN_TABLES);
        wholeTables.addAll(search.anyTable());
    }

    /** Whatever stands before a dot may be another resource's schema. */
    private void unknownTables(TokenSpan code) {
        unknownTables();
        for (int i = code.from(); i < code.to(); i++) {
            if (code.token(i).isName() && code.is(i + 1, ".")) {
                wholeTables.add(search.known().names().read(new QualifiedName(code.name(i), "")));
            }
        }
    }

    private void refuseIf(boolean mayCommit, String subject) {
        refuse(mayCommit ? SpanningRefusals.wouldEnd(subject) : "");
    }

    private void refuse(String cause) {
        refusal = refusal.isEmpty() ? cause : refusal;
    }
}
