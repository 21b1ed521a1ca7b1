package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.SetupException;
import dev.tenon.spring.internal.SpringCreatedBeans;
import dev.tenon.spring.internal.StarterContext;
import dev.tenon.spring.internal.TenonProperties;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanNameAware;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.SmartLifecycle;

/**
 * Gives each of the application's producers for one broker a {@link SendRouter}. The routers open at start-up, since
 * they also deliver what was committed before a restart.
 */
public abstract class BrokerPostProcessor implements BeanPostProcessor, BeanNameAware, SmartLifecycle, DisposableBean {
    /**
     * Passes a producer's sends to a Tenon producer while a global transaction is current. Other sends keep the producer
     * that Spring built, with its metrics and its own transactions.
     */
    public interface SendRouter {
        void open() throws Exception;

        void close();
    }

    public final StarterContext starter;
    private final String brokerName;
    private final Function<TenonProperties, @Nullable String> resourceSetting;
    private final List<String> standardBeans;
    private final List<SendRouter> routers = new CopyOnWriteArrayList<>();
    private final Set<String> seen = ConcurrentHashMap.newKeySet();
    private String ownName = "";
    private volatile boolean running;

    protected BrokerPostProcessor(
            ConfigurableApplicationContext context,
            String brokerName,
            Function<TenonProperties, @Nullable String> resourceSetting,
            String... standardBeans) {
        starter = new StarterContext(context);
        this.brokerName = brokerName;
        this.resourceSetting = resourceSetting;
        this.standardBeans = List.of(standardBeans);
    }

    /** Finds the producers that no post-processing has shown, such as lazy ones. */
    protected abstract void coverRemainingBeans();

    /** Returns what takes the bean's place. */
    protected abstract Object process(Object bean, String beanName);

    @Override
    public final Object postProcessAfterInitialization(Object bean, String beanName) {
        seen.add(beanName);
        return process(bean, beanName);
    }

    /** Creates the lazy beans of the type, and stops the start-up at an uncovered one that was made too early. */
    protected final <T> void requireProcessed(Class<T> type, Predicate<T> isCovered) {
        SpringCreatedBeans created = starter.beans().getBean(SpringCreatedBeans.class);
        starter.beans().getBeansOfType(type, false, true).forEach((name, bean) -> {
            if (!isCovered.test(bean) && !seen.contains(name)) {
                created.requireReadyMade(name, "tenon." + brokerName + ".enabled=false");
            }
        });
    }

    protected final String resourceOf(String beanName) {
        String configured = resourceSetting.apply(starter.properties());
        String stem = configured == null ? starter.applicationName() + "." + brokerName : configured.strip();
        return standardBeans.contains(beanName) ? stem : stem + "." + StarterContext.toResourceName(beanName);
    }

    /** For a Spring Cloud Stream binder, which may reach another cluster than the application's beans do. */
    public final String resourceOfBinder(String binder) {
        return resourceOf("stream." + binder);
    }

    public final void add(SendRouter router) {
        routers.add(router);
        starter.closeBeforeTenon(ownName);
        if (running) {
            open(router);
        }
    }

    @Override
    public final void setBeanName(String name) {
        ownName = name;
    }

    /** Before listener containers and the web server bring work in. */
    @Override
    public final int getPhase() {
        return Integer.MIN_VALUE;
    }

    @Override
    public final void start() {
        coverRemainingBeans();
        running = true;
        routers.forEach(this::open);
    }

    /** The routers stay open until {@link #destroy}, for sends that are made during the shutdown. */
    @Override
    public final void stop() {
        running = false;
    }

    @Override
    public final boolean isRunning() {
        return running;
    }

    @Override
    public final void destroy() {
        routers.forEach(SendRouter::close);
    }

    private void open(SendRouter router) {
        try {
            router.open();
        } catch (Exception e) {
            throw new SetupException(
                    "Cannot make a " + brokerName + " producer follow global transactions: " + e.getMessage(),
                    "Correct the producer's settings or tenon." + brokerName
                            + ".resource. If the application sends nothing in global transactions, set tenon."
                            + brokerName + ".enabled=false.",
                    e);
        }
    }
}
