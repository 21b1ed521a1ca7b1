package dev.tenon.spring.internal;

import dev.tenon.client.Tenon;
import java.util.regex.Pattern;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.autoconfigure.AutoConfigurationPackages;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.util.function.SingletonSupplier;

/**
 * What the bean post-processors need of the application. Each is looked up when first used, because a bean made while
 * post-processors are still being set up would escape some of them.
 */
public final class StarterContext {
    private static final Pattern UNFIT_FOR_A_NAME = Pattern.compile("[^A-Za-z0-9._-]+");

    private final ConfigurableApplicationContext context;
    private final SingletonSupplier<Tenon> tenon;

    public StarterContext(ConfigurableApplicationContext context) {
        this.context = context;
        tenon = SingletonSupplier.of(() -> context.getBean(Tenon.class));
    }

    public Tenon tenon() {
        return tenon.obtain();
    }

    public ConfigurableListableBeanFactory beans() {
        return context.getBeanFactory();
    }

    public TenonProperties properties() {
        return context.getBean(TenonProperties.class);
    }

    /** Has the bean closed before the {@code Tenon}, so that it can finish its phase-two work. */
    public void closeBeforeTenon(String beanName) {
        for (String name : context.getBeanNamesForType(Tenon.class, false, false)) {
            context.getBeanFactory().registerDependentBean(name, beanName);
        }
    }

    /** The stem of default resource names. It must be the same in every instance and every run. */
    public String applicationName() {
        String name = context.getEnvironment().getProperty("spring.application.name", "");
        if (name.isBlank() && AutoConfigurationPackages.has(context.getBeanFactory())) {
            name = AutoConfigurationPackages.get(context.getBeanFactory()).stream()
                    .findFirst()
                    .orElse("");
        }
        return name.isBlank() ? "application" : toResourceName(name);
    }

    /** Fits text to the characters that a resource name may have. */
    public static String toResourceName(String text) {
        return UNFIT_FOR_A_NAME.matcher(text.strip()).replaceAll("-");
    }
}
