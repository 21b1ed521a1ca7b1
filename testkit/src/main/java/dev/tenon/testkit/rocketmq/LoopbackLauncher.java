package dev.tenon.testkit.rocketmq;

import dev.tenon.testkit.Ports;
import io.netty.bootstrap.ServerBootstrap;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * The main class of a name server or broker. It starts them as their own main classes do, except that every listener
 * is moved to loopback first: no setting does that for the replication port, nor for any port of version 4. It runs on
 * the class path of either version, so it knows their classes by name only.
 */
public final class LoopbackLauncher {
    static final String READY = "RocketMQ is ready";

    private static final String NAME_SERVER_STARTUP = "org.apache.rocketmq.namesrv.NamesrvStartup";
    private static final String BROKER_STARTUP = "org.apache.rocketmq.broker.BrokerStartup";

    private LoopbackLauncher() {}

    /** Takes the role, the version, the settings file and the name server's port. */
    public static void main(String[] args) {
        boolean version4 = args[1].equals("V4_9");
        String[] options = {"-c", args[2]};
        try {
            if (args[0].equals("broker")) {
                startBroker(version4, options, Integer.parseInt(args[3]));
            } else if (version4) {
                startOldNameServer(options);
            } else {
                startup(NAME_SERVER_STARTUP, "main", options);
            }
        } catch (ReflectiveOperationException | InterruptedException | RuntimeException e) {
            System.err.println("RocketMQ did not start: " + e + ", caused by " + e.getCause());
            Runtime.getRuntime().halt(1);
        }
        System.out.println(READY);
    }

    private static void startOldNameServer(String[] options) throws ReflectiveOperationException {
        Object nameServer = startup(NAME_SERVER_STARTUP, "createNamesrvController", options);
        call(nameServer, "initialize");
        confine(read(nameServer, "remotingServer"));
        call(nameServer, "start");
    }

    private static void startBroker(boolean version4, String[] options, int nameServerPort)
            throws ReflectiveOperationException, InterruptedException {
        Object broker = startup(BROKER_STARTUP, "createBrokerController", options);
        Object store = read(broker, "messageStore");
        if (version4) {
            confineReplication(read(store, "haService"));
            for (String server : List.of("remotingServer", "fastRemotingServer")) {
                confine(read(broker, server));
            }
        } else {
            confineReplicationWhenCreated(store);
            calmOpBatching(read(broker, "transactionalMessageService"));
        }
        // A broker that misses the name server at its start tries again only after ten seconds.
        while (!Ports.isListening(nameServerPort)) {
            Thread.sleep(50);
        }
        call(broker, "start");
    }

    /** Version 5 creates the listener in the store's {@code start}, with its first call to the service. */
    private static void confineReplicationWhenCreated(Object store) throws ReflectiveOperationException {
        Field slot = field(store, "haService");
        Object service = slot.get(store);
        InvocationHandler untilCreated = (proxy, method, arguments) -> {
            Object result = method.invoke(service, arguments);
            if (method.getName().equals("init")) {
                confineReplication(service);
                slot.set(store, service);
            }
            return result;
        };
        Class<?> type = slot.getType();
        slot.set(store, Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, untilCreated));
    }

    /**
     * Version 5 goes through this map with no pause once a queue has had no confirmation for the batch interval, and so
     * takes a whole core. The settings that would stop it also change when confirmations are stored.
     */
    private static void calmOpBatching(Object transactions) throws ReflectiveOperationException {
        field(transactions, "deleteContext").set(transactions, new ConcurrentHashMap<Object, Object>() {
            @Override
            public Set<Map.Entry<Object, Object>> entrySet() {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(5));
                return super.entrySet();
            }
        });
    }

    private static void confineReplication(Object service) throws ReflectiveOperationException {
        Object acceptor = read(service, "acceptSocketService");
        Field listener = field(acceptor, "socketAddressListen");
        listener.set(acceptor, onLoopback((SocketAddress) listener.get(acceptor)));
    }

    static void confine(Object remotingServer) throws ReflectiveOperationException {
        field(remotingServer, "serverBootstrap").set(remotingServer, new ServerBootstrap() {
            @Override
            public ServerBootstrap localAddress(SocketAddress address) {
                return super.localAddress(onLoopback(address));
            }
        });
    }

    static SocketAddress onLoopback(SocketAddress address) {
        return new InetSocketAddress(InetAddress.getLoopbackAddress(), ((InetSocketAddress) address).getPort());
    }

    private static Object startup(String type, String method, String[] options) throws ReflectiveOperationException {
        return Class.forName(type).getMethod(method, String[].class).invoke(null, (Object) options);
    }

    private static void call(Object target, String method) throws ReflectiveOperationException {
        target.getClass().getMethod(method).invoke(target);
    }

    static Object read(Object target, String name) throws ReflectiveOperationException {
        return field(target, name).get(target);
    }

    private static Field field(Object target, String name) throws NoSuchFieldException {
        for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field;
                }
            }
        }
        throw new NoSuchFieldException(target.getClass().getName() + "." + name);
    }
}
