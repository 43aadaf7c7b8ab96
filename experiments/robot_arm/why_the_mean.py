"""Why the report's networks learn only the mean image: python experiments/robot_arm/why_the_mean.py"""

from layerwise import DeepAutoencoder
from layerwise.data.arms import draw_arms

arms = draw_arms(2500, 100, seed=0).values
train, test = arms[:2000], arms[2000:]
VARIANTS = {
    "the report's protocol": {},
    "with a rate 50 times lower": {"protocol.finetune.optimizer.lr": 0.01},
    "with the output's bias at the mean image": {"protocol.informed_start": True},
    "with both": {"protocol.finetune.optimizer.lr": 0.01, "protocol.informed_start": True},
}

mean_error = ((test - train.mean(0)) ** 2).sum(1).mean()
print(f"The mean image scores {mean_error:.1f}; {train.mean():.1%} of pixels are lit.\n")
print("| The first layer, trained | Test sse | Hidden units that no longer vary |\n| --- | --- | --- |")
for name, overrides in VARIANTS.items():
    model = DeepAutoencoder(1000, hidden=(), protocol="toolbox", overrides=overrides, random_state=0).fit(train)
    print(f"| {name} | {-model.score(test):.1f} | {(model.transform(test).std(0) < 0.01).mean():.0%} |", flush=True)
