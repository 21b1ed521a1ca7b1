package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.TableDefinition.Part;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TriggerBody;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A table's definition, arranged for imaging and locking its rows. Immutable. */
public final class Table {
    /** A foreign key, with its columns in this table. Both ends lock under the same name, in the same order. */
    public record Link(ForeignKey foreignKey, TableKey key) {}

    private final TableDefinition definition;
    private final UnaryOperator<String> quote;
    private final String resourceSchema;
    private final String sql;
    private final long describedAt = System.nanoTime();
    private final Map<String, Integer> positions = new HashMap<>();
    private final List<String> lockForms = new ArrayList<>();
    private final BitSet inLockForms = new BitSet();
    private final List<TableKey> uniques = new ArrayList<>();
    private final List<Link> parents = new ArrayList<>();
    private final List<Link> children = new ArrayList<>();
    private final List<TableKey> exclusiveKeys;
    private final boolean hasKey;
    private final TableKey key;
    private final List<Integer> keyColumns;
    private final List<Integer> columnHashes;

    /**
     * Arranges a definition.
     *
     * @param resourceSchema the resource's own schema, which lock names leave out
     */
    public Table(TableDefinition definition, UnaryOperator<String> quote, String resourceSchema) {
        this.definition = definition;
        this.quote = quote;
        this.resourceSchema = resourceSchema;
        sql = quote.apply(name().schema()) + "." + quote.apply(name().name());
        List<Column> columns = definition.columns();
        columnHashes = columns.stream().map(Column::nameHash).toList();
        for (int i = 0; i < columns.size(); i++) {
            positions.putIfAbsent(columns.get(i).name().toLowerCase(Locale.ROOT), i);
        }
        for (int i = 0; i < columns.size(); i++) {
            positions.put(columns.get(i).name(), i);
        }
        TableKey identity = null;
        for (TableDefinition.Index index : definition.indexes()) {
            List<Part> parts = index.parts().stream()
                    .sorted(Comparator.comparing(part -> part.column().toLowerCase(Locale.ROOT)))
                    .toList();
            if (identity == null && identifiesRows(index)) {
                identity = newKey(lockName(definition.root()), parts, false);
            } else {
                List<String> names = parts.stream()
                        .map(part -> part.column().isEmpty() ? index.name() : part.column())
                        .toList();
                uniques.add(newKey(lockName(definition.root(), names), parts, index.nullsEqual()));
            }
        }
        hasKey = identity != null;
        key = identity != null ? identity : wholeRow();
        keyColumns = key.columns();
        definition.parents().forEach(foreignKey -> parents.add(link(foreignKey, foreignKey.childColumns())));
        definition.children().forEach(foreignKey -> children.add(link(foreignKey, foreignKey.parentColumns())));
        Set<TableKey> exclusive = new LinkedHashSet<>(identity == null ? List.of() : List.of(identity));
        exclusive.addAll(uniques);
        children.forEach(link -> exclusive.add(link.key));
        exclusiveKeys = List.copyOf(exclusive);
    }

    public TableDefinition definition() {
        return definition;
    }

    public QualifiedName name() {
        return definition.name();
    }

    /** The name, qualified and quoted. */
    public String sql() {
        return sql;
    }

    public Duration age() {
        return Duration.ofNanos(System.nanoTime() - describedAt);
    }

    public List<Column> columns() {
        return definition.columns();
    }

    /** Each column's {@link Column#nameHash}. */
    public List<Integer> columnHashes() {
        return columnHashes;
    }

    public Column column(int position) {
        return definition.columns().get(position);
    }

    /** The position of a column, or -1. An exact match wins over one in another letter case. */
    public int position(String column) {
        Integer exact = positions.get(column);
        return exact != null ? exact : positions.getOrDefault(column.toLowerCase(Locale.ROOT), -1);
    }

    public String columnSql(int position) {
        return quote.apply(column(position).name());
    }

    public boolean hasTriggers() {
        return !definition.triggers().isEmpty();
    }

    public List<Trigger> triggers() {
        return definition.triggers();
    }

    public boolean hasAcceptedTriggers() {
        return hasTriggers() && triggers().stream().anyMatch(Trigger::isAccepted);
    }

    /** Whether a trigger sets this column from the clock. */
    public boolean isStamp(int column) {
        return isSet(column, TriggerBody::stamps);
    }

    /** Whether a trigger may give this column another value than the statement does. */
    public boolean isSetByTrigger(int column) {
        return hasAcceptedTriggers() || isStamp(column) || isSet(column, TriggerBody::derived);
    }

    public boolean hasKey() {
        return hasKey;
    }

    /**
     * The primary key, or else the first unique index over columns that cannot be NULL. With neither, it is the whole
     * row, which several rows may share.
     */
    public TableKey key() {
        return key;
    }

    public List<Integer> keyColumns() {
        return keyColumns;
    }

    public List<@Nullable ByteString> keyOf(RowImage row) {
        return row.values(keyColumns);
    }

    public Map<List<@Nullable ByteString>, RowImage> byKey(List<RowImage> rows) {
        Map<List<@Nullable ByteString>, RowImage> byKey = new LinkedHashMap<>();
        rows.forEach(row -> byKey.put(keyOf(row), row));
        return byKey;
    }

    /** The unique indexes other than {@link #key}. */
    public List<TableKey> uniques() {
        return uniques;
    }

    public List<Link> parents() {
        return parents;
    }

    public List<Link> children() {
        return children;
    }

    /**
     * A lock form is an expression that gives one text for all values that compare equal, such as a collation's weights.
     * The server computes these with each image. They are templates with a hole for the table's qualifier.
     */
    public List<String> lockForms() {
        return lockForms;
    }

    /** Whether a lock form may depend on this column. */
    public boolean isInLockForm(int column) {
        return inLockForms.get(column);
    }

    /** The values that only one row can hold at a time: its key, its unique values, and what others may refer to. */
    public List<TableKey> exclusiveKeys() {
        return exclusiveKeys;
    }

    /** This table's end of a foreign key that its parent knows of. */
    public TableKey referringKey(ForeignKey foreignKey) throws StaleTableMetadataException {
        return parents.stream()
                .filter(link -> link.foreignKey.parentRoot().equals(foreignKey.parentRoot())
                        && link.foreignKey.childColumns().equals(foreignKey.childColumns())
                        && link.foreignKey.parentColumns().equals(foreignKey.parentColumns()))
                .map(Link::key)
                .findFirst()
                .orElseThrow(() -> new StaleTableMetadataException(this));
    }

    /** Refuses a write to this table, as {@link StatementRefusedException} words it. */
    public StatementRefusedException writeRefused(String cause, String wayOut) {
        return new StatementRefusedException("this write to " + this, cause, wayOut);
    }

    /** The name for people to read. */
    public String label() {
        return lockName(name());
    }

    @Override
    public String toString() {
        return "`" + label() + "`";
    }

    private boolean isSet(int column, Function<TriggerBody, Set<String>> columnsOf) {
        String name = column(column).name().toLowerCase(Locale.ROOT);
        return triggers().stream()
                .map(Trigger::body)
                .anyMatch(body -> body != null && columnsOf.apply(body).contains(name));
    }

    private TableKey wholeRow() {
        List<TableKey.Part> parts = IntStream.range(0, columns().size())
                .mapToObj(i -> new TableKey.Part(i, -1, column(i).kind() == Column.Kind.BYTES))
                .toList();
        return new TableKey(lockName(definition.root(), List.of("*")), parts, true);
    }

    private boolean identifiesRows(TableDefinition.Index index) {
        return index.immediate()
                && index.parts().stream()
                        .allMatch(part -> !part.column().isEmpty()
                                && !column(position(part.column())).is(Trait.NULLABLE));
    }

    private Link link(ForeignKey foreignKey, List<String> ownColumns) {
        List<String> referenced = foreignKey.parentColumns();
        List<Integer> order = IntStream.range(0, referenced.size())
                .boxed()
                .sorted(Comparator.comparing(i -> referenced.get(i).toLowerCase(Locale.ROOT)))
                .toList();
        List<String> names = order.stream().map(referenced::get).toList();
        List<Part> parts =
                order.stream().map(i -> new Part(ownColumns.get(i), "")).toList();
        return new Link(foreignKey, newKey(lockName(foreignKey.parentRoot(), names), parts, false));
    }

    private TableKey newKey(String lockName, List<Part> parts, boolean nullsEqual) {
        return new TableKey(lockName, parts.stream().map(this::newPart).toList(), nullsEqual);
    }

    private TableKey.Part newPart(Part part) {
        int position = part.column().isEmpty() ? -1 : position(part.column());
        String form = part.lockForm();
        if (form.isEmpty()) {
            form = column(position).lockForm().replace(Sql.HOLE, Sql.HOLE + "." + columnSql(position));
        }
        if (form.isEmpty()) {
            return new TableKey.Part(position, -1, column(position).kind() == Column.Kind.BYTES);
        }
        if (position < 0) {
            inLockForms.set(0, columns().size());
        } else {
            inLockForms.set(position);
        }
        if (!lockForms.contains(form)) {
            lockForms.add(form);
        }
        return new TableKey.Part(position, lockForms.indexOf(form), false);
    }

    private String lockName(QualifiedName table) {
        return table.schema().equals(resourceSchema) ? table.name() : table.toString();
    }

    private String lockName(QualifiedName table, List<String> columns) {
        return lockName(table) + "(" + String.join(",", columns).toLowerCase(Locale.ROOT) + ")";
    }
}
