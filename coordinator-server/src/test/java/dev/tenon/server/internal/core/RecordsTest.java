package dev.tenon.server.internal.core;

import static dev.tenon.proto.internal.Wire.Decision.COMMITTED;
import static dev.tenon.server.internal.core.Requests.commit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.tenon.proto.internal.RawXid;
import dev.tenon.proto.internal.Stored;
import org.junit.jupiter.api.Test;

class RecordsTest extends Script {
    private final MemoryStorage storage = new MemoryStorage();
    private final Records records = new Records(storage);

    @Test
    void onlyTheNewestTransactionsWaitToBeStored() {
        Transaction oldest = add();
        Transaction newest = oldest;
        for (int i = 0; i < Records.MAX_UNSTORED + 2; i++) {
            newest = add();
        }
        assertThat(storage.count("T")).isEqualTo(3);

        records.delete(newest);
        assertThat(storage.count("T")).isEqualTo(3);
        records.delete(oldest);
        assertThat(storage.count("T")).isEqualTo(2);

        records.storeAll();
        assertThat(storage.count("T")).isEqualTo(Records.MAX_UNSTORED + 1);
    }

    @Test
    void anOutcomeIsFoundWhateverTheOrderOfTheDeadlines() {
        RawXid later = new RawXid(now + TIMEOUT, Replicas.CLUSTER, id(), 0);
        RawXid sooner = new RawXid(now + TIMEOUT / 2, Replicas.CLUSTER, id(), 0);
        send(commit(later));
        send(commit(sooner));
        assertThat(status(later).getDecision()).isEqualTo(COMMITTED);

        failOver(Limits.DEFAULTS);
        assertThat(status(later).getDecision()).isEqualTo(COMMITTED);
        assertThat(status(sooner).getDecision()).isEqualTo(COMMITTED);
    }

    private Transaction add() {
        Transaction transaction = new Transaction(begin(), Stored.Transaction.getDefaultInstance());
        records.add(transaction);
        return transaction;
    }
}
