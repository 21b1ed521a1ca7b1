package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.StaleTableMetadataException;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the changed rows that had no parent already, and so could not come back through their foreign key's check. */
final class MissingParents {
    private static final int PROBES_PER_QUERY = 10;

    /** The changes that end references to one parent. */
    private record Reference(List<@Nullable ByteString> values, List<RowChange> changes) {}

    private record Probe(ForeignKey key, Table parent, List<Integer> columns, List<Reference> references) {
        Probe of(List<Reference> some) {
            return new Probe(key, parent, columns, some);
        }
    }

    private final CaptureAttempt attempt;
    private final Set<RowChange> orphans = Collections.newSetFromMap(new IdentityHashMap<>());

    private MissingParents(CaptureAttempt attempt) {
        this.attempt = attempt;
    }

    /** Sets their changes apart in the steps, or refuses the write if this database cannot restore them. */
    static List<UndoStep> mark(CaptureAttempt attempt, List<RowChange> changes, List<UndoStep> steps)
            throws SQLException {
        MissingParents search = new MissingParents(attempt);
        search.run(search.probes(changes));
        return search.orphans.isEmpty()
                ? steps
                : steps.stream().map(search::split).toList();
    }

    private List<Probe> probes(List<RowChange> changes) throws SQLException {
        Map<Table.Link, Map<String, Reference>> ended = new LinkedHashMap<>();
        for (RowChange change : changes) {
            RowImage before = change.before();
            for (Table.Link link : change.table().parents()) {
                String value = link.key().lockValue(before);
                if (before != null
                        && value != null
                        && !value.equals(link.key().lockValue(change.after()))
                        && isChecked(link.foreignKey())) {
                    ended.computeIfAbsent(link, first -> new LinkedHashMap<>())
                            .computeIfAbsent(
                                    value,
                                    first -> new Reference(
                                            before.values(link.key().columns()), new ArrayList<>()))
                            .changes
                            .add(change);
                }
            }
        }
        List<Probe> probes = new ArrayList<>();
        for (Map.Entry<Table.Link, Map<String, Reference>> link : ended.entrySet()) {
            forgetChangedParents(link.getKey(), link.getValue(), changes);
            Probe all = link.getValue().isEmpty() ? null : probe(link.getKey());
            if (all != null) {
                RowConditions.chunks(List.copyOf(link.getValue().values()), ImageReader.KEYS_PER_QUERY)
                        .forEach(chunk -> probes.add(all.of(chunk)));
            }
        }
        return probes;
    }

    /** Earlier statements may have broken a deferred key for the time being. */
    private boolean isChecked(ForeignKey key) {
        return key.showsParents() && (!key.deferrable() || attempt.transaction().hasNothingToLose());
    }

    private static void forgetChangedParents(
            Table.Link link, Map<String, Reference> references, List<RowChange> changes) {
        for (RowChange change : changes) {
            for (Table.Link child : change.table().children()) {
                if (child.key().lockName().equals(link.key().lockName())) {
                    references.remove(child.key().lockValue(change.before()));
                }
            }
        }
    }

    /** Null if this account cannot read the parent. */
    private @Nullable Probe probe(Table.Link link) throws SQLException {
        ForeignKey key = link.foreignKey();
        Table parent;
        try {
            parent = attempt.tables().get(key.parentRoot());
        } catch (SQLException unknown) {
            if (attempt.dialect().survivesFailure()
                    && (unknown instanceof StatementRefusedException
                            || StaleTableMetadataException.mayExplain(unknown)
                            || attempt.dialect().restore().isDenied(unknown))) {
                return null;
            }
            throw unknown;
        }
        List<Integer> columns = key.parentColumns().stream()
                .sorted(Comparator.comparing(name -> name.toLowerCase(Locale.ROOT)))
                .map(parent::position)
                .toList();
        return columns.contains(-1) ? null : new Probe(key, parent, columns, List.of());
    }

    private void run(List<Probe> probes) throws SQLException {
        for (List<Probe> chunk : RowConditions.chunks(probes, PROBES_PER_QUERY)) {
            List<Long> counts = count(chunk);
            for (int i = 0; i < counts.size(); i++) {
                if (counts.get(i) < chunk.get(i).references.size()) {
                    narrow(chunk.get(i));
                }
            }
        }
    }

    /** Some parent of this probe is missing. */
    private void narrow(Probe probe) throws SQLException {
        int size = probe.references.size();
        List<RowChange> first = probe.references.get(0).changes;
        if (size > 1) {
            run(RowConditions.chunks(probe.references, (size + 1) / 2).stream()
                    .map(probe::of)
                    .toList());
        } else if (attempt.dialect().restore().restoresOrphans()) {
            orphans.addAll(first);
        } else {
            Table table = first.get(0).table();
            throw table.writeRefused(
                    "a row already breaks the foreign key `" + probe.key.name() + "`, so it could not be put back",
                    "Mend the row outside the global transaction.");
        }
    }

    /** How many of each probe's parents there are; nothing if that cannot be asked without harm. */
    private List<Long> count(List<Probe> probes) throws SQLException {
        List<Sql> items = new ArrayList<>();
        for (Probe probe : probes) {
            Sql found = attempt.format()
                    .matchesAny(
                            probe.parent,
                            ImageReader.ALIAS,
                            probe.columns,
                            probe.references.stream().map(Reference::values).toList());
            items.add(Sql.of("(SELECT COUNT(*) FROM (SELECT DISTINCT ")
                    .add(Sql.join(", ", RowConditions.names(probe.parent, ImageReader.ALIAS, probe.columns)))
                    .add(" ")
                    .add(ImageReader.fromWhere(probe.parent, found))
                    .add(") tenon_parents)"));
        }
        Sql query = Sql.of("SELECT ")
                .add(Sql.join(", ", items))
                .add(attempt.format().noLimit());
        SqlRunner.Reader<List<Long>> counts = row -> SqlRunner.texts(row, 1, items.size()).stream()
                .map(Long::valueOf)
                .toList();
        SessionView.CommittedReader others = attempt.session().otherSessions();
        if (attempt.mayStartSnapshot()) {
            return attempt.runner().one(query, counts);
        }
        return others.keepsConnection() ? others.readCommitted(query, counts).get(0) : List.of();
    }

    private UndoStep split(UndoStep step) {
        List<UndoStep.Group> groups = new ArrayList<>();
        for (UndoStep.Group group : step.groups()) {
            group.changes().stream()
                    .collect(Collectors.partitioningBy(this::isRestoredUnchecked))
                    .forEach((unchecked, changes) -> {
                        if (!changes.isEmpty()) {
                            groups.add(new UndoStep.Group(group.table(), changes, group.together(), unchecked));
                        }
                    });
        }
        return new UndoStep(groups);
    }

    /** With the checks off, an undo would not cascade to the row's children. */
    private boolean isRestoredUnchecked(RowChange change) {
        return orphans.contains(change)
                && !(change.isUpdate()
                        && change.table().children().stream()
                                .flatMap(link -> link.key().columns().stream())
                                .anyMatch(change::changed));
    }
}
