package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.ReadMatcher;
import dev.tenon.proto.internal.Wire;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The transactions that have visible changes in the tables of one name. Where they are many, a read finds those that may
 * concern it by a column's value, so that it does not pay for the others.
 */
final class TableWriters {
    /** So many are simply compared one by one. */
    static final int FEW = 64;

    private static final int MAX_INDEXES = 8;
    private static final int MAX_EQUALITIES_TRIED = 3;

    /** The value is zero for a change that may have any. */
    private record Key(int value, long writerSequence) {
        static final Comparator<Key> ORDER = Comparator.comparingInt(Key::value).thenComparingLong(Key::writerSequence);
    }

    private final String tableName;

    /** By the writer's sequence, so that every member finds the same change first. */
    private final NavigableMap<Long, Set<LiveBranch>> branches = new TreeMap<>();

    /** By column: how often each writer has each value. They are made on demand, and no result depends on which exist. */
    private final Map<Integer, NavigableMap<Key, Integer>> indexes = new LinkedHashMap<>(2, 1, true);

    TableWriters(String tableName) {
        this.tableName = tableName;
    }

    void add(LiveBranch branch) {
        if (branches.computeIfAbsent(writerOf(branch), unused -> new LinkedHashSet<>(2))
                .add(branch)) {
            indexes.forEach((column, index) -> count(index, column, branch, 1));
        }
    }

    void remove(LiveBranch branch) {
        Set<LiveBranch> own = branches.get(writerOf(branch));
        if (own != null && own.remove(branch)) {
            indexes.forEach((column, index) -> count(index, column, branch, -1));
            if (own.isEmpty()) {
                branches.remove(writerOf(branch));
            }
            if (branches.size() < FEW / 2) {
                indexes.clear();
            }
        }
    }

    boolean isEmpty() {
        return branches.isEmpty();
    }

    /** The branches of each writer that may pass the equalities, oldest writer first. */
    Collection<Set<LiveBranch>> candidates(List<Wire.Read.Equality> equalities) {
        List<Wire.Read.Equality> tried = equalities.subList(0, Math.min(equalities.size(), MAX_EQUALITIES_TRIED));
        // One equality may pass nearly every row, as a tenant's does, so none is followed further than the best needs.
        for (int most = FEW; most < branches.size(); most *= 8) {
            for (Wire.Read.Equality equality : tried) {
                Set<Long> writers = writersWith(equality, most);
                if (writers != null) {
                    return writers.stream()
                            .map(writer -> Objects.requireNonNull(branches.get(writer)))
                            .toList();
                }
            }
        }
        return branches.values();
    }

    /** Null if they are more than {@code most}. */
    private @Nullable Set<Long> writersWith(Wire.Read.Equality equality, int most) {
        NavigableMap<Key, Integer> index = index(equality.getColumn());
        Set<Long> writers = new TreeSet<>();
        for (int i = -1; i < equality.getValuesCount(); i++) {
            int value = i < 0 ? 0 : equality.getValues(i);
            for (Key key : index.subMap(new Key(value, 0), new Key(value, Long.MAX_VALUE))
                    .keySet()) {
                if (writers.add(key.writerSequence) && writers.size() > most) {
                    return null;
                }
            }
        }
        return writers;
    }

    private NavigableMap<Key, Integer> index(int column) {
        NavigableMap<Key, Integer> known = indexes.get(column);
        if (known != null) {
            return known;
        } else if (indexes.size() == MAX_INDEXES) {
            indexes.remove(indexes.keySet().iterator().next());
        }
        NavigableMap<Key, Integer> index = new TreeMap<>(Key.ORDER);
        branches.values().forEach(own -> own.forEach(branch -> count(index, column, branch, 1)));
        indexes.put(column, index);
        return index;
    }

    private void count(Map<Key, Integer> index, int column, LiveBranch branch, int change) {
        IntConsumer count =
                value -> index.merge(new Key(value, writerOf(branch)), change, (a, b) -> a + b == 0 ? null : a + b);
        for (Wire.TableChanges changes : branch.changes()) {
            if (changes.getTable().getTable().equals(tableName)) {
                ReadMatcher.forEachValue(changes, column, count);
            }
        }
    }

    private static long writerOf(LiveBranch branch) {
        return branch.transaction().header().getSequence();
    }
}
