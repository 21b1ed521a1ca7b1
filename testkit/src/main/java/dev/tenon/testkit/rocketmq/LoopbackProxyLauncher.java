package dev.tenon.testkit.rocketmq;

import static dev.tenon.testkit.rocketmq.LoopbackLauncher.read;

import java.lang.reflect.Method;
import java.net.SocketAddress;
import java.util.List;

/**
 * The main class of a proxy in cluster mode. It assembles the parts that the proxy's own main class does, and moves
 * both listeners to loopback before they open, which no setting does. It knows the proxy's classes by name only.
 */
public final class LoopbackProxyLauncher {
    private static final String PROXY = "org.apache.rocketmq.proxy.";

    private LoopbackProxyLauncher() {}

    /** Takes the settings file and the gRPC port. */
    public static void main(String[] args) {
        try {
            start(args[0], Integer.parseInt(args[1]));
        } catch (ReflectiveOperationException | RuntimeException e) {
            System.err.println("The proxy did not start: " + e + ", caused by " + e.getCause());
            Runtime.getRuntime().halt(1);
        }
        System.out.println(LoopbackLauncher.READY);
    }

    private static void start(String settings, int grpcPort) throws ReflectiveOperationException {
        Class<?> startup = Class.forName(PROXY + "ProxyStartup");
        Object options = new String[] {"-pc", settings};
        call(startup, "initConfiguration", call(startup, "parseCommandLineArgument", options));
        call(startup, "initThreadPoolMonitor");
        Object processor = call(startup, "createMessagingProcessor");
        Object certificates = create("service.cert.TlsCertificateManager");

        Object executor = call(startup, "createServerExecutor");
        Object grpc =
                call(Class.forName(PROXY + "grpc.GrpcServerBuilder"), "newBuilder", executor, grpcPort, certificates);
        @SuppressWarnings("unchecked") // As the builder declares it.
        List<SocketAddress> listeners = (List<SocketAddress>) read(read(grpc, "serverBuilder"), "listenAddresses");
        listeners.replaceAll(LoopbackLauncher::onLoopback);
        call(grpc, "addService", call(startup, "createServiceProcessor", processor));
        call(grpc, "configInterceptor");

        Object remoting = create("remoting.RemotingProtocolServer", processor, certificates);
        LoopbackLauncher.confine(read(remoting, "defaultRemotingServer"));

        var otherParts = startup.getDeclaredField("PROXY_START_AND_SHUTDOWN");
        otherParts.setAccessible(true);
        call(otherParts.get(null), "start");
        call(call(grpc, "build"), "start");
        call(remoting, "start");
    }

    private static Object create(String type, Object... arguments) throws ReflectiveOperationException {
        return Class.forName(PROXY + type).getConstructors()[0].newInstance(arguments);
    }

    /** @param target a class, for a static method */
    private static Object call(Object target, String name, Object... arguments) throws ReflectiveOperationException {
        Class<?> first = target instanceof Class<?> itself ? itself : target.getClass();
        for (Class<?> type = first; type != null; type = type.getSuperclass()) {
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().equals(name) && takes(method, arguments)) {
                    method.setAccessible(true);
                    return method.invoke(target, arguments);
                }
            }
        }
        throw new NoSuchMethodException(first.getName() + "." + name);
    }

    /** The overloads that matter here differ in their first parameter. */
    private static boolean takes(Method method, Object[] arguments) {
        return method.getParameterCount() == arguments.length
                && (arguments.length == 0 || method.getParameterTypes()[0].isInstance(arguments[0]));
    }
}
