package dev.tenon.client.internal;

import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;

/**
 * Global locks to ask for, within one resource. Two locks are the same when table and key are the same text. Both
 * appear in error messages, so keep them readable. Not thread-safe.
 */
public final class LockRequest {
    private static final int CHARS_PER_CLAIM = 1 << 20;
    private static final int READABLE_PREFIX = 100;

    private final Map<String, Map<String, Wire.LockMode>> tables = new LinkedHashMap<>();
    private String keepForLane = "";

    /** Adds a lock, of any length. A key that is added twice gets the stronger mode. */
    public LockRequest add(String table, String key, Wire.LockMode mode) {
        tables.computeIfAbsent(shorten(table), unused -> new LinkedHashMap<>())
                .merge(shorten(key), mode, (a, b) -> a.getNumber() > b.getNumber() ? a : b);
        return this;
    }

    /** Holds these locks after a commit until the branches in this lane are done, and after a rollback until all are. */
    public LockRequest keepUntilDone(String lane) {
        keepForLane = lane;
        return this;
    }

    public boolean isEmpty() {
        return tables.isEmpty();
    }

    /** Whether both name one key, in whatever modes. */
    public boolean overlaps(LockRequest other) {
        return tables.entrySet().stream().anyMatch(table -> {
            Set<String> mine = table.getValue().keySet();
            Set<String> theirs =
                    other.tables.getOrDefault(table.getKey(), Map.of()).keySet();
            return mine.size() < theirs.size()
                    ? mine.stream().anyMatch(theirs::contains)
                    : theirs.stream().anyMatch(mine::contains);
        });
    }

    public void addAll(LockRequest other) {
        other.forEach(this::add);
    }

    public void removeAll(LockRequest other) {
        other.tables.forEach((table, keys) -> tables.computeIfPresent(table, (unused, mine) -> {
            mine.keySet().removeAll(keys.keySet());
            return mine.isEmpty() ? null : mine;
        }));
    }

    interface Visitor {
        void visit(String table, String key, Wire.LockMode mode);
    }

    interface Test {
        boolean passes(String table, String key, Wire.LockMode mode);
    }

    void forEach(Visitor visitor) {
        tables.forEach((table, keys) -> keys.forEach((key, mode) -> visitor.visit(table, key, mode)));
    }

    boolean anyMatch(Test test) {
        for (Map.Entry<String, Map<String, Wire.LockMode>> table : tables.entrySet()) {
            for (Map.Entry<String, Wire.LockMode> lock : table.getValue().entrySet()) {
                if (test.passes(table.getKey(), lock.getKey(), lock.getValue())) {
                    return true;
                }
            }
        }
        return false;
    }

    /** Splits the locks into claims that each fit in a frame. */
    List<Wire.Claim.Builder> toClaims() {
        List<Wire.Claim.Builder> claims = new ArrayList<>();
        int room = 0;
        for (Map.Entry<String, Map<String, Wire.LockMode>> table : tables.entrySet()) {
            Map<Wire.LockMode, Wire.LockSet.Builder> sets = new EnumMap<>(Wire.LockMode.class);
            for (Map.Entry<String, Wire.LockMode> lock : table.getValue().entrySet()) {
                if (room <= 0) {
                    claims.add(Wire.Claim.newBuilder().setKeepForLane(keepForLane));
                    sets.clear();
                    room = CHARS_PER_CLAIM;
                }
                Wire.Claim.Builder claim = claims.get(claims.size() - 1);
                Wire.LockSet.Builder set = sets.computeIfAbsent(
                        lock.getValue(),
                        mode -> claim.addLocksBuilder().setTable(table.getKey()).setMode(mode));
                set.addKeys(lock.getKey());
                room -= lock.getKey().length() + 2;
            }
            room -= table.getKey().length();
        }
        return claims;
    }

    /** Two texts with one digest would only share a lock, which is safe. */
    private static String shorten(String text) {
        return text.length() <= Formats.MAX_NAME_CHARS
                ? text
                : text.substring(0, READABLE_PREFIX) + "…"
                        + UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8));
    }
}
