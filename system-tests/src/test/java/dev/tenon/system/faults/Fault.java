package dev.tenon.system.faults;

import dev.tenon.testkit.Relay;
import dev.tenon.testkit.Relay.Direction;
import java.util.List;
import java.util.Random;

/** @param heal returns when what was struck runs again */
record Fault(String description, Runnable strike, Runnable heal) {
    static Fault kill(TenonProcess member) {
        return new Fault("kill -9 " + member.name(), member.process()::kill, member::restart);
    }

    static Fault kill(Deployment.Store store) {
        return new Fault("kill -9 " + store.name(), store.server()::kill, store.server()::restart);
    }

    static Fault pause(TenonProcess member) {
        return new Fault("pause " + member.name(), member.process()::pause, member.process()::resume);
    }

    /** One of the ways in which links fail. */
    static Fault partition(String links, List<Relay> relays, Random random) {
        Runnable pass = () -> relays.forEach(Relay::heal);
        Runnable reset = () -> relays.forEach(relay -> {
            relay.refuse();
            relay.heal();
        });
        return switch (random.nextInt(4)) {
            case 0 ->
                new Fault(
                        "partition " + links + ": traffic arrives late",
                        () -> relays.forEach(
                                relay -> List.of(Direction.values()).forEach(relay::hold)),
                        pass);
            case 1 ->
                new Fault(
                        "partition " + links + ": traffic is lost",
                        () -> relays.forEach(
                                relay -> List.of(Direction.values()).forEach(relay::drop)),
                        reset);
            case 2 ->
                new Fault(
                        "partition " + links + ": replies are lost",
                        () -> relays.forEach(relay -> relay.drop(Direction.TO_CLIENT)),
                        reset);
            default ->
                new Fault("partition " + links + ": connections are reset", () -> relays.forEach(Relay::refuse), pass);
        };
    }

    /** Adds a remark to the description. */
    Fault noting(String remark) {
        return new Fault(description + " (" + remark + ")", strike, heal);
    }
}
