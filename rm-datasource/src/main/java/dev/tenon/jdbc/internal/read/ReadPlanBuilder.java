package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.read.TableUse.Field;
import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbc.internal.sql.LockWaitClause;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.QueryBlock;
import dev.tenon.jdbc.internal.sql.QueryBlock.Filter;
import dev.tenon.jdbc.internal.sql.QueryBlock.Source;
import dev.tenon.jdbc.internal.sql.QueryBlock.Trait;
import dev.tenon.jdbc.internal.sql.ReadShape;
import dev.tenon.jdbc.internal.sql.RequiredEquality;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Applies the catalogue to a statement's shape. Each equality that it derives keeps this true: taking away the rows that
 * fail it, at that one use of the table, changes no result.
 */
final class ReadPlanBuilder {
    private final RelationResolver.Search search;
    private final ReadShape shape;
    private final Plan statement;
    private final ColumnResolver columns;
    private final List<TableUse> uses = new ArrayList<>();

    ReadPlanBuilder(RelationResolver.Search search, ReadShape shape, Plan statement) {
        this.search = search;
        this.shape = shape;
        this.statement = statement;
        columns = new ColumnResolver(uses, search.foldsNames());
    }

    ReadPlan build() throws SQLException {
        if (shape.switchesSchema()) {
            search.addEverything();
        }
        if (!shape.isComplete()) {
            search.addUnknown();
            search.addNames(shape.names(), "");
        }
        search.addCalls(shape.names().calls(), "");
        if (statement instanceof Plan.WithWrites || statement instanceof Plan.TemporaryTable) {
            search.addNames(shape.names(), "");
        }
        if (statement instanceof Plan.WithWrites with) {
            for (Plan.Write write : with.writes()) {
                search.addWrittenTable(
                        Objects.requireNonNull(Plan.WithWrites.target(write).name()));
            }
        }
        for (QueryBlock block : shape.blocks()) {
            describeSources(block);
        }
        shape.blocks().forEach(block -> block.filters().forEach(filter -> apply(block, filter)));
        propagate();
        List<TableUse> main =
                uses.stream().filter(use -> use.block.is(Trait.MAIN)).toList();
        List<WrittenTable> written = WrittenTable.of(statement, main, search);
        markLocked(main);
        JoinKeyFinder keys = new JoinKeyFinder(main, columns);
        return new ReadPlan(uses, search.wholeTables(), keys.find(), keys.resultColumns(), written);
    }

    private void describeSources(QueryBlock block) throws SQLException {
        for (Source source : block.sources()) {
            QualifiedName name = source.name();
            Table table = name == null ? null : search.describe(name);
            if (name != null && table != null) {
                boolean isPlain = !block.unclear().contains(source) && !search.hasHiddenParts(name);
                uses.add(new TableUse(
                        block, source, table, search.known().names().read(table), isPlain, shape));
            }
        }
    }

    private void apply(QueryBlock block, Filter filter) {
        for (TokenSpan term : filter.terms()) {
            List<Field> joined = columns.joinedBy(block, filter, term);
            if (!joined.isEmpty()) {
                link(filter, joined.get(0), joined.get(1));
                link(filter, joined.get(1), joined.get(0));
            }
            for (RequiredEquality equality : RequiredEquality.of(term)) {
                Field field = columns.resolve(block, equality.column(), term.from());
                if (field != null && filter.restricted().contains(field.use().source)) {
                    field.use()
                            .constants
                            .merge(
                                    field.position(),
                                    new ColumnValues(equality.values()),
                                    (one, other) -> other.isOne() ? other : one);
                }
            }
        }
    }

    private static void link(Filter filter, Field field, Field other) {
        ValueHasher hasher = field.column().hasher();
        if (filter.restricted().contains(field.use().source)
                && !field.use().equals(other.use())
                && hasher != SimpleHasher.NONE
                && hasher.equals(other.column().hasher())) {
            field.use().links.add(new TableUse.Link(field.position(), other));
        }
    }

    /** Carries constants, and the knowledge that only one row matters, along the joins. */
    private void propagate() {
        for (boolean grew = true; grew; ) {
            grew = false;
            for (TableUse use : uses) {
                for (TableUse.Link link : use.links) {
                    ColumnValues values =
                            link.other().use().constants.get(link.other().position());
                    grew |= values != null && use.constants.putIfAbsent(link.position(), values) == null;
                }
                if (use.pins == null) {
                    use.pins = pins(use);
                    grew |= use.pins != null;
                }
            }
        }
    }

    private static @Nullable List<TableUse.Pin> pins(TableUse use) {
        for (List<Integer> key : use.uniqueKeys()) {
            List<TableUse.Pin> pins = new ArrayList<>();
            if (key.stream().allMatch(position -> pin(use, position, pins))) {
                return pins;
            }
        }
        return null;
    }

    private static boolean pin(TableUse use, int position, List<TableUse.Pin> pins) {
        ColumnValues values = use.constants.get(position);
        if (values != null && values.isOne()) {
            return pins.add(new TableUse.Pin(use.table.column(position), values));
        }
        for (TableUse.Link link : use.links) {
            List<TableUse.Pin> inherited = link.other().use().pins;
            if (link.position() == position && inherited != null) {
                return pins.addAll(inherited);
            }
        }
        return false;
    }

    private void markLocked(List<TableUse> main) {
        LockWaitClause clause = statement instanceof Plan.Captured captured ? LockWaitClause.of(captured) : null;
        boolean skips = clause != null && clause.skips();
        if (statement instanceof Plan.LockingRead read) {
            for (TableUse use : main) {
                // A window may look at more rows than are returned, and only those are checked for locks.
                use.isLocked = use.table.hasKey()
                        && (read.grouped() || use.block.is(Trait.UNGROUPED))
                        && read.tables().stream()
                                .anyMatch(table -> table.label().equals(use.source.label()));
                use.skipsRows = use.isLocked && skips;
            }
        } else if (skips
                && statement instanceof Plan.Modify modify
                && main.size() == 1
                && uses.size() == 2
                && claimsFromQueue(modify, main.get(0), uses.get(1 - uses.indexOf(main.get(0))))) {
            for (TableUse use : uses) {
                use.isLocked = true;
                use.skipsRows = true;
            }
        }
    }

    /** Whether a write's only condition is that its key is among those that a query of its own table gives. */
    private static boolean claimsFromQueue(Plan.Modify modify, TableUse target, TableUse picker) {
        List<TokenSpan> terms = modify.filter().terms();
        if (!picker.name.equals(target.name)
                || terms.size() != 1
                || picker.block.outputs().isEmpty()) {
            return false;
        }
        TokenSpan term = terms.get(0);
        return term.find(term.from(), "OR", "NOT") == term.to()
                && RequiredEquality.of(term).isEmpty()
                && target.block.outputs().stream().noneMatch(output -> output.contains(picker.source.at()))
                && isKey(
                        target.table,
                        term.before(term.find(term.from(), "=", "IN")).asPath())
                && isKey(target.table, picker.block.outputs().get(0).asPath());
    }

    private static boolean isKey(Table table, List<String> path) {
        return !path.isEmpty()
                && table.hasKey()
                && table.keyColumns().equals(List.of(table.position(path.get(path.size() - 1))));
    }
}
