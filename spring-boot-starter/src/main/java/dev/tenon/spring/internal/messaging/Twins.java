package dev.tenon.spring.internal.messaging;

import dev.tenon.spring.internal.Application;
import dev.tenon.spring.internal.SeenBeans;
import dev.tenon.spring.internal.SetupException;
import dev.tenon.spring.internal.TenonProperties;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import org.springframework.beans.factory.BeanNameAware;
import org.springframework.beans.factory.DisposableBean;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.context.SmartLifecycle;

/** Opens one broker's twins as the application starts, since they also deliver what was committed before a restart. */
abstract class Twins implements BeanPostProcessor, BeanNameAware, SmartLifecycle, DisposableBean {
    /** A Tenon producer beside one of the application's. */
    interface Twin {
        void open();

        void close();
    }

    final Application application;
    private final String broker;
    private final Function<TenonProperties, TenonProperties.Broker> settings;
    private final List<String> standardBeans;
    private final List<Twin> twins = new CopyOnWriteArrayList<>();
    private final SeenBeans seen;
    private String ownName = "";
    private volatile boolean running;

    Twins(
            Application application,
            String broker,
            Function<TenonProperties, TenonProperties.Broker> settings,
            String... standardBeans) {
        this.application = application;
        seen = new SeenBeans(application);
        this.broker = broker;
        this.settings = settings;
        this.standardBeans = List.of(standardBeans);
    }

    /** Finds the producers that no post-processing has shown, such as lazy ones. */
    abstract void gather();

    /** Returns what takes the bean's place. */
    abstract Object process(Object bean, String beanName);

    @Override
    public final Object postProcessAfterInitialization(Object bean, String beanName) {
        seen.add(beanName);
        return process(bean, beanName);
    }

    final void requireProcessed(String beanName) {
        seen.require(beanName, "tenon." + broker + ".enabled=false");
    }

    final String resourceOf(String beanName) {
        String configured = settings.apply(application.properties()).resource();
        String stem = configured == null ? application.name() + "." + broker : configured.strip();
        return standardBeans.contains(beanName) ? stem : stem + "." + Application.asName(beanName);
    }

    /** For a Spring Cloud Stream binder, which may reach another cluster than the application's beans do. */
    final String resourceOfBinder(String binder) {
        return resourceOf("stream." + binder);
    }

    final void add(Twin twin) {
        twins.add(twin);
        application.closeBeforeTenon(ownName);
        if (running) {
            open(twin);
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
        gather();
        running = true;
        twins.forEach(this::open);
    }

    /** The twins stay open until {@link #destroy}, for sends that are made during the shutdown. */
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
        twins.forEach(Twin::close);
    }

    private void open(Twin twin) {
        try {
            twin.open();
        } catch (RuntimeException e) {
            throw new SetupException(
                    "Cannot make a " + broker + " producer follow global transactions: " + e.getMessage(),
                    "Correct the producer's settings or tenon." + broker + ".resource. If the application sends nothing"
                            + " in global transactions, set tenon." + broker + ".enabled=false.",
                    e);
        }
    }
}
