package dev.tenon.system.modes;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.tenon.client.internal.Client;
import dev.tenon.jdbc.TenonDataSource;
import dev.tenon.mq.Inbox;
import dev.tenon.testkit.Engine;
import dev.tenon.testkit.PoolKind;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A redelivery that finds the id of an undecided transaction waits for its outcome, and does not fail for having seen it. */
@Tag("slow")
class UndecidedInboxTest extends PoolSuite {
    @ParameterizedTest
    @EnumSource(Engine.class)
    void theRedeliveryDoesTheWorkIfTheFirstDeliveryRollsBack(Engine engine) throws Exception {
        open(PoolKind.HIKARI, engine);
        Inbox inbox = Inbox.open(closeLater(TenonDataSource.wrap(tenon, name, pool)));
        FutureTask<Boolean> redelivery = new FutureTask<>(() ->
                tenon.call(() -> inbox.once("billing", "m1", connection -> add(connection, 1, 7))));

        rollBack(() -> {
            inbox.once("billing", "m1", connection -> add(connection, 1, 5));
            long waits = Client.of(tenon).census().getLockWaits();
            new Thread(redelivery).start();
            await().pollInterval(Duration.ofMillis(5))
                    .until(() -> Client.of(tenon).census().getLockWaits() > waits);
        });

        assertThat(redelivery.get(60, SECONDS)).isTrue();
        assertThat(balances()).containsExactly("107", "100");
    }
}
