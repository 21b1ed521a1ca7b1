package dev.tenon.client.scenarios;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.time.Duration;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;

final class Waiting {
    private Waiting() {}

    static ConditionFactory eventually() {
        return Awaitility.await()
                .atMost(Duration.ofSeconds(Long.getLong("tenon.patience", 90)))
                .pollDelay(Duration.ZERO)
                .pollInterval(Duration.ofMillis(20))
                .pollInSameThread();
    }

    /** A skip outside CI, and a failure in it. */
    static void assumeAvailable(boolean present, String what) {
        assertThat(present || !"true".equals(System.getenv("CI")))
                .as("CI needs " + what)
                .isTrue();
        assumeTrue(present, "This test needs " + what);
    }
}
