package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.QueryBlock;
import dev.tenon.jdbc.internal.sql.ReadShape;
import dev.tenon.jdbc.internal.sql.SqlToken;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Where a statement may use the columns of one table in one FROM clause. It may list too many, never too few. */
final class ColumnUsage {
    /** Stands for all columns. */
    private static final String ALL = "*";

    /** They tell of a row's version or place, which any update may change. */
    private static final Set<String> SYSTEM_COLUMNS =
            Set.of("XMIN", "XMAX", "CMIN", "CMAX", "CTID", "TABLEOID", "_ROWID", "_ROWID_");

    /** Any other word may be a column that is newer than the table's description. */
    private static final Set<String> KEYWORDS = Set.of(
            "SELECT FROM WHERE AND OR NOT IN IS NULL AS ON JOIN LEFT INNER ORDER BY ASC DESC LIMIT SET FOR".split(" "));

    /** @param at the token that makes the column count: its own, or one that stands for an item of the select list */
    private record Mention(int at, String column) {}

    private final ReadShape shape;
    private final QueryBlock block;
    private final QueryBlock.Source source;
    private final Table table;
    private final Set<String> labels = new TreeSet<>(String.CASE_INSENSITIVE_ORDER);
    private final List<Mention> mentions = new ArrayList<>();
    private final Wire.Read.@Nullable Columns all;
    private final Wire.Read.@Nullable Columns inConditions;

    ColumnUsage(ReadShape shape, QueryBlock block, QueryBlock.Source source, Table table, boolean isPlain) {
        this.shape = shape;
        this.block = block;
        this.source = source;
        this.table = table;
        shape.blocks().forEach(any -> any.sources().forEach(other -> labels.add(other.label())));
        // An update of any column may be the one that moves a row to another partition.
        boolean isPartition = !table.definition().root().equals(table.name());
        if (!isPlain || isPartition || block.is(QueryBlock.Trait.NATURAL)) {
            mentions.add(new Mention(source.at(), ALL));
        }
        TokenSpan scope = block.scope();
        for (int i = scope.from(); i < scope.to(); i++) {
            if (scope.token(i).isName() && !shape.declarations().get(i) && !scope.is(i - 1, "AS")) {
                List<String> path = scope.path(i);
                note(scope, i, path);
                i += 2 * path.size() - 2;
            }
        }
        if (!block.outputs().isEmpty()) {
            followReferencesToItems(block.outputs().get(0));
        }
        all = block.is(QueryBlock.Trait.STAR) ? null : columns(mentions);
        inConditions = columns(conditions());
    }

    /** Null for all of the table's. */
    Wire.Read.@Nullable Columns all() {
        return all;
    }

    /** Those that have a say in which rows are picked, or in their order. Null for all of the table's. */
    Wire.Read.@Nullable Columns inConditions() {
        return inConditions;
    }

    /** The tokens at which a condition uses one of the described columns. */
    List<Integer> placesInConditions() {
        return conditions().stream()
                .filter(mention -> mention.column.equals(ALL) || table.position(mention.column) >= 0)
                .map(Mention::at)
                .toList();
    }

    private void note(TokenSpan scope, int at, List<String> path) {
        int end = at + 2 * path.size() - 1;
        boolean isStar = scope.is(end, ".", "*");
        String last = path.get(path.size() - 1);
        if (scope.is(end, "(")) {
            return;
        } else if (path.size() == 1 && !isStar) {
            boolean isColumn = table.position(last) >= 0;
            if (!isColumn && (isOwnLabel(last) || SYSTEM_COLUMNS.contains(last.toUpperCase(Locale.ROOT)))) {
                mentions.add(new Mention(at, ALL));
            } else if (isColumn || !KEYWORDS.contains(scope.word(at))) {
                mentions.add(new Mention(at, last));
            }
            return;
        }
        String qualifier = isStar ? last : path.get(path.size() - 2);
        if (isOwnLabel(qualifier)) {
            // What is no column may be a function of the whole row.
            mentions.add(new Mention(at, isStar || table.position(last) < 0 ? ALL : last));
        } else if (!labels.contains(qualifier)) {
            path.forEach(name -> mentions.add(new Mention(at, isStar ? ALL : name)));
        }
    }

    /** ORDER BY may name an item of the select list by its alias or by its number. */
    private void followReferencesToItems(TokenSpan list) {
        TokenSpan rest = block.scope().after(list.to());
        TokenSpan order = rest.after(rest.find(rest.from(), "GROUP", "ORDER"));
        int orderEnd = order.find(order.from(), "LIMIT", "OFFSET", "FETCH");
        boolean byNumber = IntStream.range(order.from(), orderEnd)
                .anyMatch(i -> order.token(i).kind() == SqlToken.Kind.NUMBER
                        || order.token(i).kind() == SqlToken.Kind.PARAMETER);
        if (byNumber) {
            List.copyOf(mentions).forEach(mention -> mentions.add(new Mention(order.from(), mention.column)));
            if (block.is(QueryBlock.Trait.STAR)) {
                mentions.add(new Mention(order.from(), ALL));
            }
            return;
        }
        Set<String> words = new HashSet<>();
        for (int i = rest.from(); i < rest.to(); i++) {
            if (rest.token(i).isName()
                    && !rest.is(i - 1, ".")
                    && !shape.declarations().get(i)) {
                words.add(rest.name(i).toLowerCase(Locale.ROOT));
            }
        }
        for (TokenSpan item : list.startsWith("SET") ? List.<TokenSpan>of() : list.split(",")) {
            int last = item.to() - 1;
            boolean hasAlias = item.size() > 1 && !item.is(last - 1, ".");
            if (hasAlias
                    && (item.token(last).isName()
                            ? words.contains(item.name(last).toLowerCase(Locale.ROOT))
                            : item.after(last).isConstant() && !order.isEmpty())) {
                List.copyOf(mentions).stream()
                        .filter(mention -> item.contains(mention.at))
                        .forEach(mention -> mentions.add(new Mention(rest.from(), mention.column)));
            }
        }
    }

    private List<Mention> conditions() {
        return mentions.stream()
                .filter(mention -> block.outputs().stream().noneMatch(output -> output.contains(mention.at)))
                .toList();
    }

    private Wire.Read.@Nullable Columns columns(List<Mention> some) {
        Set<Integer> hashes = new LinkedHashSet<>();
        for (Mention mention : some) {
            if (mention.column.equals(ALL)) {
                return null;
            }
            hashes.add(Column.hashOfName(mention.column));
        }
        return hashes.containsAll(table.columnHashes())
                ? null
                : Wire.Read.Columns.newBuilder().addAllColumns(hashes).build();
    }

    private boolean isOwnLabel(String name) {
        return source.label().equalsIgnoreCase(name);
    }
}
