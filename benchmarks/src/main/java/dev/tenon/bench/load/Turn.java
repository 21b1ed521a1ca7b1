package dev.tenon.bench.load;

/** What one turn of load came to. It crosses from the load process to the harness as a line. */
public record Turn(double perSecond, long succeeded, long failed, long p50Nanos, long p99Nanos) {
    String toLine() {
        return perSecond + " " + succeeded + " " + failed + " " + p50Nanos + " " + p99Nanos;
    }

    public static Turn parse(String line) {
        String[] words = line.split(" ", -1);
        return new Turn(
                Double.parseDouble(words[0]),
                Long.parseLong(words[1]),
                Long.parseLong(words[2]),
                Long.parseLong(words[3]),
                Long.parseLong(words[4]));
    }
}
