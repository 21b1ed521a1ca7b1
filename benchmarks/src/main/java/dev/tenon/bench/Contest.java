package dev.tenon.bench;

import dev.tenon.bench.load.LoadProcess;
import dev.tenon.bench.load.Turn;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;

/** Gives the contenders of one workload their turns in rotation, and audits them. */
final class Contest {
    static final int MANY = 32;

    private static final Duration PROFILED_TURN = Duration.ofSeconds(15);

    private final Lineup lineup;
    private final List<Contender> contenders;
    private final Set<Long> contestants = new HashSet<>();

    Contest(Lineup lineup) throws InterruptedException, ExecutionException {
        this.lineup = lineup;
        contenders = lineup.start();
        for (Contender contender : contenders) {
            contestants.add(contender.pid());
            contestants.addAll(contender.coordinatorPids());
        }
    }

    void warmUp(Duration least, Duration most) {
        contenders.forEach(contender -> WarmUp.run(contender, least, most));
        // A pause and a lone thread take paths that steady load does not, and the JIT then drops compiled code.
        for (Contender contender : contenders) {
            contender.run(1, Duration.ofMillis(300));
            WarmUp.run(contender, Duration.ZERO, most);
        }
    }

    Report.Result measure(int rounds, Duration turn) {
        Map<String, Score> scores = new LinkedHashMap<>();
        List<Contender> order = new ArrayList<>(contenders);
        for (int round = 0; round < rounds; round++) {
            for (Contender contender : order) {
                Score score = scores.computeIfAbsent(contender.name(), name -> new Score());
                score.add(round(contender, turn));
                score.addOneThread(contender.run(1, turn.dividedBy(3)));
            }
            // So that a drift in the machine's speed favours nobody.
            Collections.reverse(order);
        }
        List<String> names = List.copyOf(scores.keySet());
        int forms = lineup.tenon().size();
        return new Report.Result(
                scores,
                names.subList(0, forms),
                names.subList(forms, forms + lineup.peers().size()));
    }

    private Score.Round round(Contender contender, Duration length) {
        Compilers compilers = Compilers.now();
        Cpu before = Cpu.now();
        Turn turn = contender.run(MANY, length);
        Cpu after = Cpu.now();
        return new Score.Round(
                turn,
                after.since(before, pid -> pid == contender.pid()),
                after.since(before, contender.coordinatorPids()::contains),
                after.since(before, pid -> !contestants.contains(pid)),
                Duration.ofNanos(Compilers.now().since(compilers).ranNanos()));
    }

    /** Gives the first contender one more turn, under the flight recorder. The files' names start with the prefix. */
    void profile(Path prefix) throws IOException, InterruptedException {
        Contender tenon = contenders.get(0);
        Map<Long, String> roles = new HashMap<>(Map.of(tenon.pid(), "application"));
        tenon.coordinatorPids().forEach(pid -> roles.put(pid, "coordinator-" + pid));
        for (long pid : roles.keySet()) {
            jcmd(pid, "JFR.start name=bench settings=profile");
        }
        tenon.run(MANY, PROFILED_TURN);
        for (Map.Entry<Long, String> role : roles.entrySet()) {
            jcmd(role.getKey(), "JFR.stop name=bench filename=\"" + prefix + "-" + role.getValue() + ".jfr\"");
        }
    }

    private static void jcmd(long pid, String command) throws IOException, InterruptedException {
        String jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd").toString();
        if (new ProcessBuilder(jcmd, Long.toString(pid), command)
                        .inheritIO()
                        .start()
                        .waitFor()
                != 0) {
            throw new IOException("jcmd failed at " + command);
        }
    }

    /** Returns whether every audit passed. */
    boolean audit() {
        boolean sound = true;
        for (Contender contender : contenders) {
            String verdict = contender.audit();
            System.out.println(("Audit of " + contender.name() + ": " + verdict + ". " + contender.findings()).strip());
            sound &= verdict.equals(LoadProcess.SOUND);
        }
        return sound;
    }
}
