package dev.tenon.server.internal.admin.inspect;

import dev.tenon.proto.internal.Wire;
import dev.tenon.server.internal.admin.view.LockView;
import dev.tenon.server.internal.core.CoordinatorState;
import dev.tenon.server.internal.core.LiveTransaction;
import dev.tenon.server.internal.core.LockClaim;
import dev.tenon.server.internal.core.LockKey;
import dev.tenon.server.internal.text.EnumNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/** Lists locks with their holders and waiters, the contended ones first. */
final class LockListing {
    /** Bounds the memory of one listing. With more keys waited for, it ranks only those that it meets first. */
    private static final int MAX_WAITED_KEYS = 50_000;

    private record Parties(List<LockClaim> holders, List<LockClaim> waiters) {}

    private final CoordinatorState state;
    private final Map<LockKey, Parties> chosen = new HashMap<>();

    LockListing(CoordinatorState state) {
        this.state = state;
    }

    /** Call it once. It lists the wanted keys of these transactions, with every transaction that has a part in them. */
    LockView.Page list(
            Collection<LiveTransaction> transactions, Predicate<LockKey> wanted, boolean waitedForOnly, int limit) {
        transactions.forEach(transaction -> choose(transaction.waitingClaims(), wanted, MAX_WAITED_KEYS));
        boolean partial = chosen.size() == MAX_WAITED_KEYS;
        if (!waitedForOnly) {
            int enough = chosen.size() + limit + 1;
            transactions.forEach(transaction -> choose(transaction.claims(), wanted, enough));
        }
        if (!chosen.isEmpty()) {
            state.transactions().forEach(transaction -> transaction.claims().forEach(this::enter));
        }
        if (waitedForOnly) {
            chosen.entrySet().removeIf(lock -> !isContended(lock.getKey(), lock.getValue()));
        }
        List<LockView> locks = chosen.entrySet().stream()
                .sorted(Comparator.<Map.Entry<LockKey, Parties>, Boolean>comparing(
                                lock -> lock.getValue().holders().isEmpty())
                        .thenComparing(lock -> -lock.getValue().waiters().size())
                        .thenComparing(Map.Entry::getKey))
                .limit(limit)
                .map(lock -> view(lock.getKey(), lock.getValue()))
                .toList();
        return new LockView.Page(locks, partial || chosen.size() > limit);
    }

    /** A claim waits for all of its keys at once, also for those that are free or that everyone only shares. */
    private static boolean isContended(LockKey key, Parties parties) {
        List<LockClaim> all = new ArrayList<>(parties.holders());
        all.addAll(parties.waiters());
        return all.stream().map(LockClaim::transaction).distinct().count() > 1
                && all.stream().anyMatch(claim -> claim.mode(key) == Wire.LockMode.EXCLUSIVE);
    }

    private void choose(Collection<LockClaim> claims, Predicate<LockKey> wanted, int enough) {
        for (LockClaim claim : claims) {
            for (LockKey key : claim.keys()) {
                if (chosen.size() >= enough) {
                    return;
                }
                if (wanted.test(key)) {
                    chosen.computeIfAbsent(key, unused -> new Parties(new ArrayList<>(), new ArrayList<>()));
                }
            }
        }
    }

    private void enter(LockClaim claim) {
        for (LockKey key : claim.keys().size() < chosen.size() ? claim.keys() : chosen.keySet()) {
            Parties parties = chosen.get(key);
            if (parties != null && claim.keys().contains(key)) {
                (claim.isGranted() ? parties.holders() : parties.waiters()).add(claim);
            }
        }
    }

    private LockView view(LockKey key, Parties parties) {
        return new LockView(
                key.resource(),
                key.table(),
                key.key(),
                parties(key, parties.holders()),
                parties(key, parties.waiters()));
    }

    private List<LockView.Party> parties(LockKey key, List<LockClaim> claims) {
        return claims.stream()
                .sorted()
                .map(claim -> new LockView.Party(
                        claim.transaction().xid().toString(),
                        claim.transaction().header().getLabel().getName(),
                        ViewMapper.state(claim.transaction()),
                        EnumNames.of(claim.mode(key)),
                        claim.isGranted() ? null : state.now() - claim.askedAt()))
                .distinct()
                .toList();
    }
}
