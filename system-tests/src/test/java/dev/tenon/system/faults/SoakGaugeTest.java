package dev.tenon.system.faults;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.PrimitiveIterator;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SoakGaugeTest {
    @Test
    void warmUpAndASawtoothAreLevel() throws Exception {
        assertThat(isLevel(time -> 10 * Math.min(time, 9))).isTrue();
        assertThat(isLevel(time -> 40 + 10 * (time % 7))).isTrue();
    }

    @Test
    void aLeakIsNotLevelEvenUnderASawtooth() throws Exception {
        assertThat(isLevel(time -> 40 + time)).isFalse();
        assertThat(isLevel(time -> 40 + 10 * (time % 7) + 3 * time)).isFalse();
    }

    private static boolean isLevel(IntToDoubleFunction curve) throws Exception {
        PrimitiveIterator.OfDouble readings =
                IntStream.range(0, 30).mapToDouble(curve).iterator();
        SoakGauge gauge = new SoakGauge("heap", 2, readings::next);
        while (readings.hasNext()) {
            gauge.read();
        }
        return gauge.isLevel();
    }
}
