package dev.tenon.client;

import static org.awaitility.Awaitility.await;

import com.google.protobuf.ByteString;
import dev.tenon.client.internal.Client;
import dev.tenon.client.internal.PhaseOneOperation;
import dev.tenon.client.internal.PhaseTwoWork;
import dev.tenon.client.internal.ResourceManager;
import dev.tenon.client.internal.ServedResource;
import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;

/** A resource manager is replaced by another of the same name, as when a bean is refreshed. */
class ResourceManagerReplacementTest extends SharedCoordinator {
    @RepeatedTest(20)
    void aSuccessorThatIsStillStartingGetsTheWork(RepetitionInfo repetition) {
        Client client = Client.of(tenon);
        String name = "events-" + repetition.getCurrentRepetition();
        ServedResource predecessor = client.serve(new Manager(name, new CountDownLatch(0)));
        CountDownLatch askedTwice = new CountDownLatch(2);
        ServedResource successor = client.serve(new Manager(name, askedTwice));

        predecessor.close();

        Xid xid = tenon.call(() -> {
            try (PhaseOneOperation operation = client.current().openSend(successor)) {
                operation.addMessage(ByteString.EMPTY, "", false);
                operation.succeed();
            }
            return xid();
        });
        await().pollInterval(Duration.ofMillis(10))
                .atMost(Duration.ofMinutes(1))
                .until(() -> tenon.status(xid).phaseTwo() == Status.PhaseTwo.DONE);
    }

    /** Learns its identity only when the latch has been counted down, once for each time that it is asked. */
    private record Manager(@Override String name, CountDownLatch identified) implements ResourceManager {
        @Override
        public String identity() throws InterruptedException {
            identified.countDown();
            identified.await();
            return "events";
        }

        @Override
        public void finish(PhaseTwoWork work) {
            work.items().forEach(PhaseTwoWork.Item::done);
        }
    }
}
