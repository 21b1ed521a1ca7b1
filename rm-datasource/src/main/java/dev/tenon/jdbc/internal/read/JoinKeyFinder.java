package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.read.TableUse.Field;
import dev.tenon.jdbc.internal.read.TableUse.Link;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.sql.QueryBlock;
import dev.tenon.jdbc.internal.sql.QueryBlock.Filter;
import dev.tenon.jdbc.internal.sql.QueryBlock.Trait;
import dev.tenon.jdbc.internal.sql.RequiredEquality;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the joined tables of a query that the keys in its result can narrow. {@link JoinedRows} says why that is sound. */
final class JoinKeyFinder {
    private record Place(int column, String label) {}

    private final List<TableUse> uses;
    private final ColumnResolver columns;
    private final Map<Field, Place> shown = new HashMap<>();
    private int width;
    private boolean hasStar;

    /** @param uses those of the statement's own FROM clause */
    JoinKeyFinder(List<TableUse> uses, ColumnResolver columns) {
        this.uses = uses;
        this.columns = columns;
    }

    /** Each table's parent is settled before it, so no two are narrowed by each other. */
    List<JoinKey> find() {
        if (uses.size() < 2 || !uses.get(0).block.is(Trait.UNGROUPED) || !readSelectList(uses.get(0).block)) {
            return List.of();
        }
        List<JoinKey> keys = new ArrayList<>();
        List<TableUse> open = new ArrayList<>(uses);
        open.removeIf(use -> use.isLocked || !use.isPlain || use.links.isEmpty() || hasConstantKey(use));
        open.sort(Comparator.comparing(use -> use.constants.isEmpty()));
        while (!open.isEmpty()) {
            Optional<JoinKey> key = open.stream()
                    .flatMap(use -> use.links.stream()
                            .filter(link -> !open.contains(link.other().use()))
                            .map(link -> key(use, link)))
                    .filter(Objects::nonNull)
                    .findFirst();
            key.ifPresent(keys::add);
            open.remove(key.map(JoinKey::use).orElse(open.get(0)));
        }
        return keys;
    }

    /** See {@link ReadPlan#resultColumns}. */
    int resultColumns() {
        return hasStar ? width : 0;
    }

    private static boolean hasConstantKey(TableUse use) {
        return use.uniqueKeys().stream().anyMatch(use.constants.keySet()::containsAll)
                || use.links.stream()
                        .anyMatch(link -> link.other()
                                .use()
                                .constants
                                .containsKey(link.other().position()));
    }

    private @Nullable JoinKey key(TableUse use, Link link) {
        Field own = new Field(use, link.position());
        Place ofParent = shown.get(link.other());
        Place place = ofParent != null ? ofParent : shown.get(own);
        if (place == null) {
            return null;
        }
        Filter join = ownJoin(use);
        boolean hasRow = join != null && link.other().equals(referrer(use, join));
        boolean isNeutral = join != null
                && (join.keepsLeftRows() || hasRow)
                && keepsCount(use, join)
                && feedsOnlyNeutralJoins(use, join);
        return new JoinKey(
                use,
                own.column(),
                link.other().use(),
                place.column,
                place.label,
                isNeutral,
                ofParent == null && !hasRow);
    }

    /** Whether no condition uses the table's columns, apart from its own join and joins that drop no row. */
    private boolean feedsOnlyNeutralJoins(TableUse use, Filter ownJoin) {
        return use.usage.placesInConditions().stream()
                .allMatch(at -> ownJoin.span().contains(at)
                        || uses.stream()
                                .anyMatch(later -> later.source.at() > use.source.at() && dropsNoRow(later, at)));
    }

    private boolean dropsNoRow(TableUse use, int tokenInJoin) {
        Filter join = ownJoin(use);
        if (join == null || !join.span().contains(tokenInJoin)) {
            return false;
        }
        Field referrer = referrer(use, join);
        boolean alwaysMatches = referrer != null
                && !referrer.use().isNullable()
                && !referrer.column().is(Column.Trait.NULLABLE);
        return (join.keepsLeftRows() || alwaysMatches) && keepsCount(use, join) && feedsOnlyNeutralJoins(use, join);
    }

    /** The rows that an OFFSET passes over are not seen, so their number must not depend on this table. */
    private boolean keepsCount(TableUse use, Filter join) {
        Set<Integer> joined = new HashSet<>();
        for (TokenSpan term : join.terms()) {
            List<Field> pair = columns.joinedBy(use.block, join, term);
            List<Field> own =
                    pair.stream().filter(field -> field.use().equals(use)).toList();
            if (own.size() == 1) {
                joined.add(own.get(0).position());
            }
        }
        return !use.block.is(Trait.OFFSET) || use.uniqueKeys().stream().anyMatch(joined::containsAll);
    }

    /** The inner or left join that adds this table alone. */
    private static @Nullable Filter ownJoin(TableUse use) {
        return use.block.filters().stream()
                .filter(filter -> filter.right().equals(List.of(use.source))
                        && filter.restricted().contains(use.source))
                .findFirst()
                .orElse(null);
    }

    /** The column whose foreign key is all that the join asks for, so that it finds a row unless that column is NULL. */
    private @Nullable Field referrer(TableUse use, Filter join) {
        List<TokenSpan> terms = join.terms();
        List<Field> pair = terms.size() == 1 ? columns.joinedBy(use.block, join, terms.get(0)) : List.of();
        for (int i = 0; i < pair.size(); i++) {
            Field own = pair.get(i);
            Field other = pair.get(1 - i);
            boolean refers = other.use().table.definition().parents().stream()
                    .anyMatch(key -> !key.deferrable()
                            && key.child().equals(other.use().table.name())
                            && key.parentRoot().equals(use.table.name())
                            && key.childColumns().equals(List.of(other.column().name()))
                            && key.parentColumns().equals(List.of(own.column().name())));
            if (refers && own.use().equals(use) && !other.use().equals(use) && use.isPlain && other.use().isPlain) {
                return other;
            }
        }
        return null;
    }

    /** Notes where the result shows a plain column. Returns false if its places cannot be told. */
    private boolean readSelectList(QueryBlock block) {
        TokenSpan list = block.outputs().get(0);
        for (TokenSpan item :
                list.after(list.from() + (list.startsWith("DISTINCT") ? 1 : 0)).split(",")) {
            int last = item.to() - 1;
            if (item.is(last, "*")) {
                if (!readStar(block, item)) {
                    return false;
                }
                continue;
            } else if (item.find(item.from(), "EXCEPT") < item.to()) {
                return false;
            }
            width++;
            boolean hasAlias = item.size() > 1 && item.token(last).isName() && !item.is(last - 1, ".");
            TokenSpan value = item.before(!hasAlias ? item.to() : item.is(last - 1, "AS") ? last - 1 : last);
            Field field = columns.resolve(block, RequiredEquality.column(value), Integer.MAX_VALUE);
            if (field != null && (value.size() > 1 || !block.is(Trait.MERGES_COLUMNS))) {
                shown.putIfAbsent(field, new Place(width, ""));
            }
        }
        return true;
    }

    private boolean readStar(QueryBlock block, TokenSpan item) {
        hasStar = true;
        boolean isBare = item.size() == 1 && !block.is(Trait.MERGES_COLUMNS);
        String label = item.size() == 3 && item.token(item.from()).isName() ? item.name(item.from()) : null;
        List<QueryBlock.Source> sources = block.sources().stream()
                .filter(source -> isBare || source.label().equals(label))
                .toList();
        for (QueryBlock.Source source : sources) {
            TableUse use = columns.useOf(source);
            if (use == null) {
                return false;
            }
            for (int i = 0; i < use.table.columns().size(); i++) {
                Column column = use.table.column(i);
                if (!column.is(Column.Trait.INVISIBLE)) {
                    shown.putIfAbsent(new Field(use, i), new Place(++width, column.name()));
                }
            }
        }
        // H2 turns a RIGHT JOIN round, and its columns with it.
        return !sources.isEmpty() && !(isBare && block.scope().hasAnyWord("RIGHT"));
    }
}
