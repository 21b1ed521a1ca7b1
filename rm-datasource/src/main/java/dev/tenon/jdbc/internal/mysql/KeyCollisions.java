package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbc.internal.undo.capture.RowFormat;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the rows that share a key or a unique value with an insert's candidates. */
final class KeyCollisions {
    private static final Pattern PREFIX = Pattern.compile("LEFT\\(.*, (\\d+)\\)", Pattern.DOTALL);
    private static final int RECENT_CHANGES = 200;

    private final MappedInsert insertion;
    private final CaptureAttempt attempt;
    private final Table table;
    private final List<RowImage> candidates;
    private final RowFormat format;
    private final List<Sql> byKey = new ArrayList<>();
    private final List<Sql> byUnique = new ArrayList<>();

    KeyCollisions(MappedInsert insertion, List<RowImage> candidates) {
        this.insertion = insertion;
        attempt = insertion.attempt();
        table = insertion.table();
        this.candidates = candidates;
        format = attempt.format();
        for (TableKey key : insertion.keys()) {
            List<List<@Nullable ByteString>> tuples = List.copyOf(offered(key));
            for (List<List<@Nullable ByteString>> chunk : RowConditions.chunks(tuples, ImageReader.KEYS_PER_QUERY)) {
                (key.equals(table.key()) ? byKey : byUnique).add(condition(key, chunk));
            }
        }
    }

    /** How many lookups it takes. For one candidate, that is the number of keys by which it can collide. */
    int lookups() {
        return byKey.size() + byUnique.size();
    }

    /**
     * Whether each candidate with a key has led to a row. One that has not was stored under other values than were
     * foreseen, as an ENUM given by number is, or as a trigger may see to.
     *
     * @param rows those that were found, before and after the statement
     * @param displace whether a later candidate can take away the values by which an earlier one is found
     */
    boolean foundForEachCandidate(List<RowImage> rows, boolean displace) throws SQLException {
        Set<List<Object>> reached = new HashSet<>();
        rows.forEach(row -> reached.addAll(keyValues(row)));
        Set<List<Object>> offered = new HashSet<>();
        for (RowImage candidate : displace ? candidates : List.<RowImage>of()) {
            keyValues(candidate).stream().filter(value -> !offered.add(value)).forEach(reached::add);
        }
        for (RowImage candidate : candidates) {
            List<List<Object>> values = keyValues(candidate);
            // Only the server knows which values are equal though their bytes differ.
            if (!values.isEmpty()
                    && values.stream().noneMatch(reached::contains)
                    && new KeyCollisions(insertion, List.of(candidate)).lock().isEmpty()) {
                return false;
            }
        }
        return true;
    }

    /** Locks and images them, by their keys. */
    Map<List<@Nullable ByteString>, RowImage> lock() throws SQLException {
        List<RowImage> rows = new ArrayList<>(attempt.images().where(table, byKey, true, true));
        rows.addAll(attempt.images().where(table, byUnique, false, true));
        return table.byKey(rows);
    }

    /**
     * A guess, made with no lock, that there are none. In a longer transaction it is made on another connection, as a
     * plain read would fix the transaction's snapshot.
     */
    boolean seemAbsent() throws SQLException {
        boolean dropsSnapshot = !attempt.mayStartSnapshot() && SingleRowScript.startsTransaction(attempt);
        if (!attempt.mayStartSnapshot() && !dropsSnapshot) {
            return lookups() == 0
                    || (!meetsOwnRecentRow()
                            && attempt.session().otherSessions().hasFreeConnection()
                            && committed(conditions()).isEmpty());
        }
        boolean absent = true;
        for (Sql condition : conditions()) {
            absent = absent
                    && attempt.runner()
                            .list(keysWhere(condition), result -> true)
                            .isEmpty();
        }
        if (dropsSnapshot && lookups() > 0) {
            // Nothing has been written yet, and the write would fail on any row that is newer than this snapshot.
            attempt.runner().connection().rollback();
        }
        return absent;
    }

    /** Whether another session has committed one that is neither among these nor written earlier by this one. */
    boolean anyCommittedOtherThan(Set<List<@Nullable ByteString>> known) throws SQLException {
        Set<List<@Nullable ByteString>> strangers = committed(conditions());
        strangers.removeAll(known);
        return !strangers.isEmpty() && !writtenEarlier().containsAll(strangers);
    }

    /** Those of these keys whose rows were there before this statement, or are another session's. */
    Set<List<@Nullable ByteString>> notInsertedNow(List<List<@Nullable ByteString>> keys) throws SQLException {
        Set<List<@Nullable ByteString>> others =
                committed(attempt.images().conditions(table, table.keyColumns(), keys));
        others.addAll(writtenEarlier());
        return others;
    }

    /** Another connection cannot see these. A wrong guess costs only a second try and an AUTO_INCREMENT number. */
    private boolean meetsOwnRecentRow() {
        List<RowChange> earlier = attempt.transaction().earlierChanges();
        List<RowImage> own = earlier.subList(Math.max(0, earlier.size() - RECENT_CHANGES), earlier.size()).stream()
                .filter(change -> change.table().equals(table))
                .map(RowChange::after)
                .filter(Objects::nonNull)
                .toList();
        for (TableKey key : own.isEmpty() ? List.<TableKey>of() : insertion.keys()) {
            List<Integer> columns = key.columns();
            Set<List<@Nullable ByteString>> offered = offered(key);
            if (own.stream().anyMatch(row -> offered.contains(row.values(columns)))) {
                return true;
            }
        }
        return false;
    }

    /** The candidates' values in this key, except those with a NULL. */
    private Set<List<@Nullable ByteString>> offered(TableKey key) {
        return candidates.stream()
                .map(row -> row.values(key.columns()))
                .filter(tuple -> !tuple.contains(null))
                .collect(Collectors.toCollection(LinkedHashSet::new));
    }

    /** Each key in which the row has no NULL, with its values. */
    List<List<Object>> keyValues(RowImage row) {
        return insertion.keys().stream()
                .filter(key -> !row.values(key.columns()).contains(null))
                .map(key -> List.<Object>of(key, row.values(key.columns())))
                .toList();
    }

    private List<Sql> conditions() {
        return Stream.concat(byKey.stream(), byUnique.stream()).toList();
    }

    private Set<List<@Nullable ByteString>> writtenEarlier() {
        Set<List<@Nullable ByteString>> keys = new HashSet<>();
        for (RowChange change : attempt.transaction().earlierChanges()) {
            if (change.table().name().equals(table.name())) {
                Stream.of(change.before(), change.after())
                        .filter(Objects::nonNull)
                        .forEach(row -> keys.add(change.table().keyOf(row)));
            }
        }
        return keys;
    }

    private Set<List<@Nullable ByteString>> committed(List<Sql> conditions) throws SQLException {
        Set<List<@Nullable ByteString>> keys = new HashSet<>();
        for (Sql condition : conditions) {
            keys.addAll(attempt.session()
                    .otherSessions()
                    .readCommitted(keysWhere(condition), result -> format.key(table, result, 1)));
        }
        return keys;
    }

    private Sql keysWhere(Sql condition) {
        List<Sql> items = new ArrayList<>();
        for (int column : table.keyColumns()) {
            items.add(
                    format.selectItem(table.column(column), Sql.of(ImageReader.ALIAS + "." + table.columnSql(column))));
        }
        Sql from = ImageReader.fromWhere(table, condition);
        return Sql.of("SELECT ").add(Sql.join(", ", items)).add(" ").add(from).add(format.noLimit());
    }

    private Sql condition(TableKey key, List<List<@Nullable ByteString>> tuples) {
        List<String> prefixes = key.parts().stream().map(this::prefix).toList();
        if (prefixes.stream().allMatch(Sql.HOLE::equals)) {
            return format.matchesAny(table, ImageReader.ALIAS, key.columns(), tuples);
        }
        List<Sql> names = RowConditions.names(table, ImageReader.ALIAS, key.columns());
        return MySqlRowFormat.anyTuple(tuples, names.size(), (i, image) -> {
            Sql value = format.literalOrNull(table.column(key.columns().get(i)), image);
            return Sql.fill(prefixes.get(i), names.get(i)).add(" = ").add(Sql.fill(prefixes.get(i), value));
        });
    }

    /** A template for as much of a value as the index compares. */
    private String prefix(TableKey.Part part) {
        Matcher start =
                PREFIX.matcher(part.lockForm() < 0 ? "" : table.lockForms().get(part.lockForm()));
        return start.find() ? "LEFT(" + Sql.HOLE + ", " + start.group(1) + ")" : Sql.HOLE;
    }
}
