package dev.tenon.bench;

import dev.tenon.bench.load.Turn;
import java.time.Duration;

/** Runs a contender until the JIT compilers have nearly nothing left to do for it. */
final class WarmUp {
    /** Few threads leave the compilers more of a small machine, so they are done sooner. */
    private static final int FEW = 4;

    private static final Duration TURN = Duration.ofSeconds(1);
    private static final int CALM_TURNS = 3;

    /** The most of a calm turn for which a compiler runs or waits for a core. */
    private static final double CALM = 0.5;

    /** Until code that runs once in a transaction has been called this often, the compilers may only be pausing. */
    private static final int LEAST_TRANSACTIONS = 20_000;

    /** A driver's code runs many times in each. */
    private static final int LEAST_FOR_EACH_DRIVER = 4_000;

    private WarmUp() {}

    static void run(Contender contender, Duration least, Duration most) {
        System.out.print("Warming " + contender.name() + ":");
        long start = System.nanoTime();
        int threads = Contest.MANY;
        int calmTurns = 0;
        Duration taken = Duration.ZERO;
        boolean steady = false;
        while ((!steady || taken.compareTo(least) < 0) && taken.compareTo(most) < 0) {
            Compilers before = Compilers.now();
            Turn turn = contender.run(threads, TURN);
            Compilers used = Compilers.now().since(before);
            Duration turnTook = Duration.ofNanos(System.nanoTime() - start).minus(taken);
            taken = taken.plus(turnTook);
            boolean calm = used.ranNanos() + used.waitedNanos() < CALM * turnTook.toNanos();
            calmTurns = calm && threads == Contest.MANY ? calmTurns + 1 : 0;
            System.out.print(" " + Math.round(turn.perSecond()) + (threads == FEW ? "" : "*"));
            threads = calm ? Contest.MANY : FEW;
            steady = calmTurns >= CALM_TURNS
                    && contender.transactionsOfKind() >= LEAST_TRANSACTIONS
                    && contender.transactionsOfKindAndDriver() >= LEAST_FOR_EACH_DRIVER;
        }
        System.out.println(" in " + taken.toSeconds() + " s" + (steady ? "" : ", NOT STEADY"));
    }
}
