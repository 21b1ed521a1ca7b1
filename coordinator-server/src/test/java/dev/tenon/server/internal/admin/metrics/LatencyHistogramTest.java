package dev.tenon.server.internal.admin.metrics;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LatencyHistogramTest {
    @Test
    void aQuantileCoversOnlyWhatCameBetweenTwoReadings() {
        LatencyHistogram histogram = new LatencyHistogram();
        histogram.record(40_000);
        long[] earlier = histogram.counts();
        assertThat(LatencyHistogram.quantile(0.5, earlier, earlier)).isNull();

        IntStream.range(0, 98).forEach(i -> histogram.record(7));
        histogram.record(150);
        histogram.record(1e9);

        assertThat(LatencyHistogram.quantile(0.5, earlier, histogram.counts())).isBetween(5.0, 10.0);
        assertThat(LatencyHistogram.quantile(0.99, earlier, histogram.counts())).isBetween(100.0, 200.0);
        assertThat(LatencyHistogram.quantile(1, earlier, histogram.counts())).isEqualTo(300_000);
    }
}
