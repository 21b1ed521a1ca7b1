package dev.tenon.system.faults;

import dev.tenon.system.faults.Deployment.Store;
import dev.tenon.system.faults.Network.Link;
import dev.tenon.testkit.kafka.KafkaBroker;
import dev.tenon.testkit.rabbitmq.RabbitMqServer;
import dev.tenon.testkit.rocketmq.RocketMqServer;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** The faults of each tier. A victim is picked at the moment of the fault, as the leader keeps changing. */
final class Faults {
    private final Deployment deployment;
    private final Random random;

    Faults(Deployment deployment, Random random) {
        this.deployment = deployment;
        this.random = random;
    }

    List<Supplier<Fault>> ofCoordinators() {
        return List.of(
                atLeader(Fault::kill),
                atLeader(Fault::pause),
                atLeader(leader -> new Fault(
                        "stop " + leader.name(), () -> leader.process().terminate(), leader::restart)),
                atLeader(leader -> partition(leader.name() + " from its peers", peerLinks(leader))),
                atLeader(leader -> {
                    TenonProcess follower = followerOf(leader);
                    return partition(
                            leader.name() + " from " + follower.name(),
                            peerLinks(leader).and(peerLinks(follower)));
                }),
                atLeader(leader -> Fault.kill(followerOf(leader))),
                atLeader(leader -> Fault.pause(followerOf(leader))),
                () -> killAll("every coordinator", deployment.coordinators.members()));
    }

    List<Supplier<Fault>> ofInstances() {
        return List.of(
                () -> Fault.kill(pick(deployment.instances)),
                () -> Fault.pause(pick(deployment.instances)),
                () -> cutOff("the coordinators", CoordinatorCluster.NAMES_WITH_SPARE),
                () -> {
                    String store = pick(deployment.stores).name();
                    return cutOff(store, List.of(store));
                },
                () -> cutOff(
                        "the other instance",
                        deployment.instances.stream().map(TenonProcess::name).toList()),
                () -> killAll("both instances", deployment.instances));
    }

    List<Supplier<Fault>> ofServers() {
        List<Supplier<Fault>> faults = new ArrayList<>();
        for (Store store : deployment.stores) {
            faults.add(() -> Fault.kill(store));
            faults.add(() -> new Fault("pause " + store.name(), store.server()::pause, store.server()::resume));
        }
        RocketMqServer rocketMq = deployment.rocketMq;
        faults.add(() -> new Fault("kill -9 rocketmq", rocketMq::kill, rocketMq::restart));
        faults.add(() -> new Fault("pause rocketmq", rocketMq::pause, rocketMq::resume));
        KafkaBroker kafka = deployment.kafka;
        faults.add(() -> new Fault("kill -9 kafka", kafka::kill, kafka::restart));
        faults.add(() -> new Fault("pause kafka", kafka::pause, kafka::resume));
        RabbitMqServer rabbitMq = deployment.rabbitMq;
        faults.add(() -> new Fault("kill -9 rabbitmq", rabbitMq::kill, rabbitMq::restart));
        faults.add(() -> new Fault("pause rabbitmq", rabbitMq::pause, rabbitMq::resume));
        for (String broker : List.of(Deployment.ROCKETMQ, Deployment.KAFKA, Deployment.RABBITMQ)) {
            faults.add(() ->
                    partition(broker + " from its clients", link -> link.to().equals(broker)));
        }
        return faults;
    }

    private Supplier<Fault> atLeader(Function<TenonProcess, Fault> fault) {
        return () -> {
            TenonProcess any = pick(deployment.coordinators.members());
            return deployment
                    .coordinators
                    .leader()
                    .map(leader -> fault.apply(leader).noting(leader.name() + " leads"))
                    .orElseGet(() -> fault.apply(any).noting("nobody leads"));
        };
    }

    private TenonProcess followerOf(TenonProcess leader) {
        return pick(deployment.coordinators.membersExcept(leader));
    }

    private Fault cutOff(String what, List<String> targets) {
        String instance = pick(deployment.instances).name();
        return partition(
                instance + " from " + what, link -> link.from().equals(instance) && targets.contains(link.to()));
    }

    private Fault partition(String what, Predicate<Link> links) {
        return Fault.partition(what, deployment.network.relays(links), random);
    }

    private static Predicate<Link> peerLinks(TenonProcess member) {
        return link -> CoordinatorCluster.NAMES_WITH_SPARE.contains(link.from())
                && (link.from().equals(member.name()) || link.to().equals(member.name()));
    }

    private static Fault killAll(String what, List<TenonProcess> members) {
        return new Fault(
                "kill -9 " + what,
                () -> members.forEach(member -> member.process().kill()),
                () -> {
                    members.forEach(member -> member.process().restart());
                    members.forEach(TenonProcess::awaitReady);
                });
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }
}
