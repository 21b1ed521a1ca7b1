package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.server.internal.core.Requests.commit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import org.junit.jupiter.api.Test;

class StateStoreTest extends CoreDriver {
    private final MemoryStorage storage = new MemoryStorage();
    private final StateStore store = new StateStore(storage);

    @Test
    void onlyTheNewestTransactionsWaitToBeStored() {
        LiveTransaction oldest = add();
        LiveTransaction newest = oldest;
        for (int i = 0; i < StateStore.MAX_UNSTORED + 2; i++) {
            newest = add();
        }
        assertThat(storage.count("T")).isEqualTo(3);

        store.delete(newest);
        assertThat(storage.count("T")).isEqualTo(3);
        store.delete(oldest);
        assertThat(storage.count("T")).isEqualTo(2);

        store.storeAll();
        assertThat(storage.count("T")).isEqualTo(StateStore.MAX_UNSTORED + 1);
    }

    @Test
    void anOutcomeIsFoundWhateverTheOrderOfTheDeadlines() {
        RawXid later = new RawXid(now + TIMEOUT, ReplicaPair.CLUSTER, id(), 0);
        RawXid sooner = new RawXid(now + TIMEOUT / 2, ReplicaPair.CLUSTER, id(), 0);
        send(commit(later));
        send(commit(sooner));
        assertThat(status(later).getDecision()).isEqualTo(COMMITTED);

        failOver(ServerLimits.DEFAULTS);
        assertThat(status(later).getDecision()).isEqualTo(COMMITTED);
        assertThat(status(sooner).getDecision()).isEqualTo(COMMITTED);
    }

    private LiveTransaction add() {
        LiveTransaction transaction =
                new LiveTransaction(begin(), Stored.Transaction.getDefaultInstance(), store, bytes -> {});
        store.add(transaction);
        return transaction;
    }
}
