package dev.tenon.bench.load;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import org.HdrHistogram.Histogram;

/** What one turn of load came to. It crosses from the load process to the harness as a line. */
public record Turn(double perSecond, long succeeded, long failed, Histogram latencyNanos) {
    String toLine() {
        ByteBuffer bytes = ByteBuffer.allocate(latencyNanos.getNeededByteBufferCapacity());
        int length = latencyNanos.encodeIntoByteBuffer(bytes);
        return perSecond + " " + succeeded + " " + failed + " "
                + Base64.getEncoder().encodeToString(Arrays.copyOf(bytes.array(), length));
    }

    public static Turn parse(String line) {
        String[] words = line.split(" ", -1);
        return new Turn(
                Double.parseDouble(words[0]),
                Long.parseLong(words[1]),
                Long.parseLong(words[2]),
                Histogram.decodeFromByteBuffer(
                        ByteBuffer.wrap(Base64.getDecoder().decode(words[3])), 0));
    }
}
