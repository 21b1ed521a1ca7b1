package dev.tenon.tcc.internal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.lang.reflect.Type;
import java.math.BigDecimal;
import java.time.Duration;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZonedDateTime;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class ArgumentCodecTest {
    record Line(String sku, BigDecimal price) {
        public boolean isFree() {
            return price.signum() == 0;
        }
    }

    private record Order(
            UUID id, List<Line> lines, Map<Long, Duration> waits, Optional<Instant> paid, ZonedDateTime due) {}

    static class Bean {
        private long hidden;

        public long getDouble() {
            return 2 * hidden;
        }
    }

    static final class Subclass extends Bean {
        long extra;
    }

    private final ArgumentCodec codec = new ArgumentCodec();

    @Test
    void valuesComeBackExactlyFromTheTextThatEveryReleaseStores() throws IOException {
        Order order = new Order(
                UUID.fromString("3f2504e0-4f89-41d3-9a0c-0305e82c3301"),
                List.of(new Line("é\uD800", new BigDecimal("12345678901234567890.10"))),
                Map.of(Long.MAX_VALUE, Duration.ofNanos(1)),
                Optional.of(Instant.parse("2030-01-02T03:04:05.123456789Z")),
                ZonedDateTime.parse("2030-07-01T12:00+02:00[Europe/Paris]"));
        List<Object> values =
                Arrays.asList(order, null, Long.MIN_VALUE, OffsetDateTime.parse("2030-01-01T00:00-03:30"), 0.1);
        ActionDefinition action = taking(Order.class, String.class, long.class, OffsetDateTime.class, double.class);

        String text = codec.write(action, values);
        assertThat(text).isEqualTo("""
                [{"id":"3f2504e0-4f89-41d3-9a0c-0305e82c3301",\
                "lines":[{"sku":"\\u00E9\\uD800","price":12345678901234567890.10}],\
                "waits":{"9223372036854775807":1E-9},"paid":"2030-01-02T03:04:05.123456789Z",\
                "due":"2030-07-01T12:00:00+02:00[Europe/Paris]"},\
                null,-9223372036854775808,"2030-01-01T00:00:00-03:30",0.1]""");
        assertThat(codec.read(action, text)).isEqualTo(values);
    }

    @Test
    void aBeanIsStoredByItsFields() throws IOException {
        Bean bean = new Bean();
        bean.hidden = 21;

        assertThat(codec.write(taking(Bean.class), List.of(bean))).isEqualTo("[{\"hidden\":21}]");
        assertThat(((Bean) codec.read(taking(Bean.class), "[{\"hidden\":21}]").get(0)).getDouble())
                .isEqualTo(42);
    }

    @Test
    void whatCouldNotBeReadBackIsRefusedBeforeTheTry() {
        assertThatThrownBy(() -> codec.write(taking(Bean.class), List.of(new Subclass())))
                .hasMessageContainingAll("'test'", "extra");
        assertThatThrownBy(() -> codec.write(taking(Runnable.class), List.of((Runnable) () -> {})))
                .isInstanceOf(IllegalArgumentException.class);
        assertThatThrownBy(() -> codec.write(taking(String.class), List.of("x".repeat(ArgumentCodec.MAX_CHARS))))
                .hasMessageContaining("above the limit");
    }

    @Test
    void argumentsOfAnotherReleaseAreNeverHalfRead() {
        assertThatThrownBy(() -> codec.read(taking(Bean.class), "[{\"renamed\":21}]"))
                .hasMessageContaining("renamed");
        assertThatThrownBy(() -> codec.read(taking(int.class), "[1,2]")).hasMessageContaining("more arguments");
        assertThatThrownBy(() -> codec.read(taking(int.class, int.class), "[1]"))
                .hasMessageContaining("fewer arguments");
        assertThatThrownBy(() -> codec.read(taking(long.class), "[1.5]")).isInstanceOf(IOException.class);
    }

    private static ActionDefinition taking(Type... types) {
        return new ActionDefinition("test", List.of(types), null, (branch, arguments) -> {}, false);
    }
}
