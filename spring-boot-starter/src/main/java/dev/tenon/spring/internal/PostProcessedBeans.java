package dev.tenon.spring.internal;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/** The beans that a post-processor was shown. Any other would work outside global transactions. */
public final class PostProcessedBeans {
    private final StarterContext starter;
    private final Set<String> names = ConcurrentHashMap.newKeySet();

    public PostProcessedBeans(StarterContext starter) {
        this.starter = starter;
    }

    public void add(String name) {
        names.add(name);
    }

    /** Stops the start-up at one that was made too early, naming the setting that leaves it out on purpose. */
    public void require(String name, String optOut) {
        if (names.contains(name)) {
            return;
        }
        if (starter.beans().getBean(SpringCreatedBeans.class).contains(name)) {
            throw new SetupException(
                    "The bean '" + name
                            + "' was made before Tenon could wrap it, so its work would survive a rollback.",
                    "Usually a BeanPostProcessor depends on it: declare that @Bean method static, or inject with @Lazy."
                            + " To leave it out, set " + optOut + ".");
        }
        LoggerFactory.getLogger(PostProcessedBeans.class)
                .warn("The bean '{}' takes no part in global transactions: it was registered ready-made.", name);
    }
}
