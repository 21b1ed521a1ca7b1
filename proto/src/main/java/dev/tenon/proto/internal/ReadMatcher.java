package dev.tenon.proto.internal;

import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;
import java.util.function.IntUnaryOperator;

/** Tells which changes may have altered one read's result. When in doubt, they may. */
public final class ReadMatcher {
    /** Bounds the time that one request's reads take. Once it is spent, a read meets every change to its table. */
    public static final class Budget {
        private static final long COMPARISONS = 4_000_000;

        private long left = COMPARISONS;

        private boolean spend(long comparisons) {
            left -= comparisons;
            return left >= 0;
        }
    }

    private final Wire.Read read;
    private final Budget budget;

    /** For each equality, sorted. */
    private final List<int[]> values;

    private final int[] usedColumns;

    public ReadMatcher(Wire.Read read, Budget budget) {
        this.read = read;
        this.budget = budget;
        values = read.getEqualitiesList().stream()
                .map(equality -> sorted(equality.getValuesList()))
                .toList();
        usedColumns = sorted(read.getOnly().getColumnsList());
    }

    /** The entries of a map by table name that may concern this read. */
    public <T> Collection<T> candidates(Map<String, T> byTableName) {
        String name = read.getTable().getTable();
        if (name.isEmpty()) {
            return byTableName.values();
        }
        T one = byTableName.get(name);
        return one == null ? List.of() : List.of(one);
    }

    public List<Wire.Read.Equality> equalities() {
        return read.getEqualitiesList();
    }

    /** Gives each value that the column has in these changes, and zero if it may have any. */
    public static void forEachValue(Wire.TableChanges changes, int column, IntConsumer visitor) {
        int position = position(changes, column);
        if (position < 0 || changes.getRowsCount() == 0) {
            visitor.accept(0);
            return;
        }
        for (Wire.TableChanges.Row row : changes.getRowsList()) {
            if (row.getBeforeCount() > 0) {
                visitor.accept(row.getBefore(position));
            }
            if (row.getAfterCount() > 0) {
                visitor.accept(row.getAfter(position));
            }
        }
    }

    public long since() {
        return read.getSince();
    }

    public boolean meets(Wire.TableChanges changes) {
        if (!covers(read.getTable().getTable(), changes.getTable().getTable())
                || !covers(read.getTable().getDatabase(), changes.getTable().getDatabase())
                || !covers(read.getTable().getSchema(), changes.getTable().getSchema())) {
            return false;
        }
        long cost = (long) (values.size() + 1) * (changes.getRowsCount() + changes.getColumnsCount() / 8 + 1);
        if (changes.getRowsCount() == 0 || !budget.spend(cost)) {
            return true;
        }
        int[] positions = new int[values.size()];
        Arrays.setAll(positions, i -> position(changes, read.getEqualities(i).getColumn()));
        for (Wire.TableChanges.Row row : changes.getRowsList()) {
            boolean passes = (row.getBeforeCount() > 0 && passes(positions, row::getBefore))
                    || (row.getAfterCount() > 0 && !read.getMissedRowsOnly() && passes(positions, row::getAfter));
            if (passes && changesUsedColumn(row)) {
                return true;
            }
        }
        return false;
    }

    private boolean passes(int[] positions, IntUnaryOperator image) {
        for (int i = 0; i < positions.length; i++) {
            int value = positions[i] < 0 ? 0 : image.applyAsInt(positions[i]);
            if (value != 0 && Arrays.binarySearch(values.get(i), value) < 0) {
                return false;
            }
        }
        return true;
    }

    private boolean changesUsedColumn(Wire.TableChanges.Row row) {
        if (!read.hasOnly()
                || row.getBeforeCount() == 0
                || row.getAfterCount() == 0
                || !budget.spend(row.getChangedCount())) {
            return true;
        }
        return row.getChangedList().stream().anyMatch(column -> Arrays.binarySearch(usedColumns, column) >= 0);
    }

    /** -1 if the writer does not know the column, or two of its columns have this hash. */
    private static int position(Wire.TableChanges changes, int column) {
        int found = -1;
        for (int i = 0; i < changes.getColumnsCount(); i++) {
            if (changes.getColumns(i) == column) {
                if (found >= 0) {
                    return -1;
                }
                found = i;
            }
        }
        return found;
    }

    private static boolean covers(String read, String written) {
        return read.isEmpty() || read.equals(written);
    }

    private static int[] sorted(List<Integer> hashes) {
        return hashes.stream().mapToInt(Integer::intValue).sorted().toArray();
    }
}
