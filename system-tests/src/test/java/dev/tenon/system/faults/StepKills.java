package dev.tenon.system.faults;

import dev.tenon.system.faults.bank.BankApplication;
import dev.tenon.system.faults.bank.CommitStep;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Kills an instance or a database while a transfer waits between two steps of its deciding commit. */
final class StepKills {
    private static final Duration PATIENCE = Duration.ofSeconds(20);
    private static final int POLL_MILLIS = 20;

    enum Victim {
        APPLICATION,
        DECIDING_DATABASE,
        OTHER_DATABASE
    }

    record Kill(Victim victim, CommitStep step, long transfer) {}

    private record Stopped(TenonProcess instance, long transfer, int decidingDatabase) {}

    private final Deployment deployment;
    private final Timeline timeline;
    private final AtomicInteger lastStop = new AtomicInteger();
    private final List<Kill> kills = new CopyOnWriteArrayList<>();

    StepKills(Deployment deployment, Timeline timeline) {
        this.deployment = deployment;
        this.timeline = timeline;
    }

    List<Supplier<Fault>> ofInstances() {
        return at(Victim.APPLICATION, CommitStep.values()).toList();
    }

    /** The other database matters just before its commit, and just after. */
    List<Supplier<Fault>> ofDatabases() {
        return Stream.concat(
                        at(Victim.DECIDING_DATABASE, CommitStep.values()),
                        at(Victim.OTHER_DATABASE, CommitStep.REQUEST_ANSWERED, CommitStep.OTHERS_COMMITTED))
                .toList();
    }

    List<Kill> kills() {
        return List.copyOf(kills);
    }

    private Stream<Supplier<Fault>> at(Victim victim, CommitStep... steps) {
        return Stream.of(steps).map(step -> () -> {
            AtomicReference<Runnable> restart = new AtomicReference<>(() -> {});
            return new Fault(
                    "kill -9 " + victim + " after " + step,
                    () -> strike(victim, step).ifPresent(restart::set),
                    () -> restart.get().run());
        });
    }

    /** Returns how to start the victim again, or nothing if no transfer got to the step in time. */
    private Optional<Runnable> strike(Victim victim, CommitStep step) {
        String name = "stop-" + lastStop.incrementAndGet();
        Instant giveUp = Instant.now().plus(PATIENCE);
        try {
            Optional<Stopped> stopped;
            Map<TenonProcess, Long> asked = new HashMap<>();
            do {
                // Another tier may have restarted an instance, which then knows nothing of the stop.
                for (TenonProcess instance : deployment.instances) {
                    if (!Objects.equals(
                            asked.put(instance, instance.process().pid()),
                            instance.process().pid())) {
                        tell(instance, BankApplication.STOP_AT + " " + name + " " + step);
                    }
                }
                stopped = find(name);
            } while (stopped.isEmpty() && FaultScheduler.pause(POLL_MILLIS, giveUp));
            if (stopped.isEmpty()) {
                timeline.note("No transfer got to " + step + ", so nothing is killed");
            }
            return stopped.map(one -> kill(victim, step, one));
        } finally {
            deployment.instances.forEach(instance -> tell(instance, BankApplication.GO_ON + " " + name));
        }
    }

    private Runnable kill(Victim victim, CommitStep step, Stopped stopped) {
        Fault fault = switch (victim) {
            case APPLICATION -> Fault.kill(stopped.instance());
            case DECIDING_DATABASE -> Fault.kill(deployment.stores.get(stopped.decidingDatabase()));
            case OTHER_DATABASE -> Fault.kill(deployment.stores.get(1 - stopped.decidingDatabase()));
        };
        fault.strike().run();
        kills.add(new Kill(victim, step, stopped.transfer()));
        timeline.note(fault.description() + ", with transfer " + stopped.transfer() + " after " + step);
        return fault.heal();
    }

    private Optional<Stopped> find(String name) {
        return deployment.instances.stream()
                .flatMap(instance -> deployment.stops(instance).stream()
                        .filter(line -> line.detail().startsWith(name + " "))
                        .map(line -> new Stopped(
                                instance,
                                line.transfer(),
                                Integer.parseInt(line.detail().substring(name.length() + 1)))))
                .findFirst();
    }

    private static void tell(TenonProcess instance, String order) {
        try {
            instance.process().send(order);
        } catch (UncheckedIOException killed) {
            // A dead instance has no transfer to stop or to let go on.
        }
    }
}
