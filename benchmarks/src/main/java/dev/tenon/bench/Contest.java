package dev.tenon.bench;

import dev.tenon.bench.load.LoadProcess;
import dev.tenon.bench.load.Turn;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** Warms the contenders up, gives them their turns in rotation, audits them and prints the figures. */
final class Contest {
    private static final int MANY = 32;
    private static final List<Integer> THREADS = List.of(1, MANY);

    /** Few threads leave the compiler more of a small machine, so it is done sooner. */
    private static final int WARMING_THREADS = 4;

    private static final Duration WARMING_TURN = Duration.ofSeconds(4);
    private static final int STEADY_TURNS = 2;
    private static final double STEADY_GAIN = 1.03;
    private static final Duration STEADY_COMPILING = WARMING_TURN.dividedBy(5);

    private record Entry(Contender contender, int threads) {}

    private final Lineup lineup;
    private final Map<Entry, Score> scores = new HashMap<>();
    private final Set<Long> contestants = new HashSet<>();

    Contest(Lineup lineup) {
        this.lineup = lineup;
        for (Contender contender : lineup.contenders()) {
            contestants.add(contender.pid());
            contestants.addAll(contender.coordinatorPids());
        }
    }

    void warmUp(int mostTurns) {
        for (Contender contender : lineup.contenders()) {
            System.out.print("Warming " + contender.name() + ":");
            runUntilSteady(contender, WARMING_THREADS, mostTurns);
            System.out.print(" /");
            runUntilSteady(contender, MANY, mostTurns);
            System.out.println();
        }
    }

    private static void runUntilSteady(Contender contender, int threads, int mostTurns) {
        double best = 0;
        int steady = 0;
        for (int turns = 0; steady < STEADY_TURNS && turns < mostTurns; turns++) {
            Duration compiled = Compilers.used();
            double rate = contender.run(threads, WARMING_TURN).perSecond();
            boolean compiling = Compilers.used().minus(compiled).compareTo(STEADY_COMPILING) > 0;
            steady = compiling || rate > best * STEADY_GAIN ? 0 : steady + 1;
            best = Math.max(best, rate);
            System.out.print(" " + Math.round(rate));
        }
        if (steady < STEADY_TURNS) {
            System.out.print(" (not steady)");
        }
    }

    void measure(int rounds, Duration turn) {
        List<Contender> order = new ArrayList<>(lineup.contenders());
        for (int round = 0; round < rounds; round++) {
            for (int threads : THREADS) {
                order.forEach(contender -> score(contender, threads).add(round(contender, threads, turn)));
            }
            // So that nobody always runs in the wake of the same other.
            Collections.reverse(order);
        }
    }

    private Score.Round round(Contender contender, int threads, Duration length) {
        Cpu before = Cpu.now();
        Turn turn = contender.run(threads, length);
        Cpu after = Cpu.now();
        return new Score.Round(
                turn,
                after.since(before, pid -> pid == contender.pid()),
                after.since(before, contender.coordinatorPids()::contains),
                after.since(before, pid -> !contestants.contains(pid)));
    }

    /** Returns whether every audit passed. */
    boolean report() {
        System.out.println(Score.HEADING);
        for (int threads : THREADS) {
            lineup.contenders()
                    .forEach(contender ->
                            System.out.println(score(contender, threads).row(contender.name(), threads)));
        }
        boolean sound = true;
        for (Contender contender : lineup.contenders()) {
            String verdict = contender.audit();
            System.out.println("Audit of " + contender.name() + ": " + verdict);
            sound &= verdict.equals(LoadProcess.SOUND);
            String findings = contender.findings();
            if (!findings.isBlank()) {
                System.out.println("  " + findings);
            }
        }
        Contender first = lineup.contenders().get(0);
        for (Contender other : lineup.others()) {
            System.out.printf(
                    Locale.ROOT,
                    "%s over %s, round by round: %.2f%n",
                    first.name(),
                    other.name(),
                    score(first, MANY).ratioTo(score(other, MANY)));
        }
        double ratio = lineup.matches().stream()
                .mapToDouble(match -> score(match.tenon(), MANY).perSecond()
                        / score(match.peer(), MANY).perSecond())
                .min()
                .orElseThrow();
        System.out.printf(Locale.ROOT, "ratio=%.2f%n", ratio);
        return sound;
    }

    private Score score(Contender contender, int threads) {
        return scores.computeIfAbsent(new Entry(contender, threads), entry -> new Score());
    }
}
