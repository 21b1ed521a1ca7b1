package dev.tenon.spring.internal;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The beans that a post-processor was shown. One that Spring made earlier would work outside global transactions. */
public final class SeenBeans {
    private final Set<String> names = ConcurrentHashMap.newKeySet();

    public void add(String name) {
        names.add(name);
    }

    /** Stops the start-up at one that was not, naming the setting that leaves it out on purpose. */
    public void require(String name, String optOut) {
        if (!names.contains(name)) {
            throw new SetupException(
                    "The bean '" + name
                            + "' was made before Tenon could wrap it, so its work would survive a rollback.",
                    "Usually a BeanPostProcessor depends on it: declare that @Bean method static, or inject with @Lazy."
                            + " Do not add it with registerSingleton. To leave it out, set " + optOut + ".");
        }
    }
}
