package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.read.TableUse.Field;
import dev.tenon.jdbc.internal.sql.QueryBlock;
import dev.tenon.jdbc.internal.sql.QueryBlock.Filter;
import dev.tenon.jdbc.internal.sql.QueryBlock.Source;
import dev.tenon.jdbc.internal.sql.RequiredEquality;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Tells which table's column a name means, where that is certain.
 *
 * @param exactNames whether the database tells columns apart by their letter case
 */
record ColumnResolver(List<TableUse> uses, boolean exactNames) {
    /** @param before a source that comes after this token is out of view */
    @Nullable
    Field resolve(QueryBlock block, List<String> path, int before) {
        if (path.size() == 1) {
            List<Source> inView = block.sources().stream()
                    .filter(source -> source.at() < before)
                    .toList();
            List<Field> fields = fields(inView, path.get(0));
            if (!block.is(QueryBlock.Trait.MERGES_COLUMNS)) {
                return fields.size() == 1 ? fields.get(0) : null;
            }
            // A merged column has the value of its first table, unless that may be missing.
            return !fields.isEmpty()
                            && areDescribed(inView)
                            && !fields.get(0).use().isNullable()
                    ? fields.get(0)
                    : null;
        }
        for (QueryBlock scope = block; scope != null && path.size() > 1; scope = scope.outer()) {
            String label = path.get(path.size() - 2);
            List<Source> named = scope.sources().stream()
                    .filter(source -> source.label().equalsIgnoreCase(label))
                    .toList();
            if (!named.isEmpty()) {
                List<Field> fields = fields(named, path.get(path.size() - 1));
                boolean certain = named.size() == 1
                        && fields.size() == 1
                        && (scope.outer() == null || named.get(0).label().equals(label))
                        && (path.size() == 2
                                || path.get(path.size() - 3)
                                        .equals(fields.get(0).use().table.name().schema()));
                return certain ? fields.get(0) : null;
            }
        }
        return null;
    }

    /** The two columns that this term of a filter equates, or nothing. */
    List<Field> joinedBy(QueryBlock block, Filter filter, TokenSpan term) {
        List<Field> joined = new ArrayList<>();
        if (!filter.isUsing()) {
            for (List<String> path : RequiredEquality.joinedColumns(term)) {
                Optional.ofNullable(resolve(block, path, term.from())).ifPresent(joined::add);
            }
        } else if (areDescribed(filter.left())
                && areDescribed(filter.right())
                && term.asPath().size() == 1) {
            joined.addAll(fields(filter.left(), term.name(term.from())));
            joined.addAll(fields(filter.right(), term.name(term.from())));
        }
        return joined.size() == 2 ? joined : List.of();
    }

    /** Null if the source is no described table, or its columns go by other names. */
    @Nullable
    TableUse useOf(Source source) {
        for (TableUse use : uses) {
            if (use.source.equals(source) && !use.block.unclear().contains(source)) {
                return use;
            }
        }
        return null;
    }

    private boolean areDescribed(List<Source> sources) {
        return sources.stream().allMatch(source -> useOf(source) != null);
    }

    private List<Field> fields(List<Source> sources, String column) {
        List<Field> fields = new ArrayList<>();
        for (Source source : sources) {
            TableUse use = useOf(source);
            int position = use == null ? -1 : use.table.position(column);
            if (use != null
                    && position >= 0
                    && (!exactNames || use.table.column(position).name().equals(column))) {
                fields.add(new Field(use, position));
            }
        }
        return fields;
    }
}
