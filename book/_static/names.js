// Finds the operators that a name or a pasted line means, for the search and the translation table.
// An operator is { name, names, order }, from book/pages/aliases.py.
const Names = (() => {
  // Whose name it is, by its first word. opatlas has Paddle's names.
  const OWNERS = {
    numpy: /^(np|numpy|ndarray)$/,
    jax: /^(jnp|jax|lax)$/,
    torch: /^(torch|pytorch|aten|nn|f|tensor)$/,
    onnx: /^(op|onnx|ai|onnxruntime)$/,
    paddle: /^(paddle|paddlepaddle|opatlas|oa)$/,
    tensorflow: /^(tf|tensorflow|keras)$/,
  };
  // Names of other frameworks that lead to a page, and to no operator.
  const TOPICS = [
    {
      pattern: /\b(grad(grad)?check|check_grads|autograd\W+function|custom_(vjp|jvp|gradient)|pylayer)\b/i,
      url: "book/gradient-checker.html",
      title: "the gradient checker",
      about: "To test a backward pass",
    },
    {
      pattern: /\b(allclose|assert_close|assert_allclose)\b/i,
      url: "book/port-checker.html",
      title: "the port checker",
      about: "To compare two implementations",
    },
    {
      pattern: /\b(opcheck|opinfo|optest)\b/i,
      url: "book/kernel-checker.html",
      title: "the kernel checker",
      about: "To test a kernel",
    },
    {
      pattern: /\b(SAME|VALID|conv[123]d|(max|avg)_?pool\w*)\b|^\s*(same|valid|conv|pool)\s*$/,
      url: "notebooks/same_padding.html",
      title: "the chapter on SAME padding",
      about: "For TensorFlow’s padding of a convolution",
    },
  ];

  const ownerOf = (word = "") => Object.keys(OWNERS).find((key) => OWNERS[key].test(word.toLowerCase()));

  /** `word` is the last part of a name, and `key` is alike for PixelShuffle and pixel_shuffle_. */
  function read(name) {
    const parts = name.split(/\.|::|\s+/);
    const owner = ownerOf(parts[0]);
    const word = parts.length === 1 && owner === "tensorflow" ? "" : parts.at(-1).replace(/([a-z])_$/, "$1");
    const key = word.toLowerCase().replaceAll("_", "");
    return { parts, word, key, owner: parts.length > 1 || !word ? owner : undefined };
  }

  /** Each function that a line of code calls. Any other text is one name, perhaps half typed. */
  function questions(text) {
    const line = text.replace(/\w*\.at\[.*?\]\.(?=\w)/g, " jax.at.");
    // A method is taken to be PyTorch's, unless the line looks like NumPy.
    const likely = /\b(j?np|numpy)\.|\baxis=/.test(line) && !/\btorch\./.test(line) ? "numpy" : "torch";
    const ask = (name, isWhole) => {
      const asked = read(name);
      const isMethod = !asked.owner && name.includes(".");
      const isPhrase = !asked.owner && /\s/.test(name);
      const whole = isPhrase ? { word: name, key: name.toLowerCase() } : {};
      return { ...asked, ...whole, isWhole, likely: isMethod ? likely : undefined };
    };
    const calls = line.match(/[\w.:]*\w(?=\()/g);
    return calls?.map((call) => ask(call, true)) ?? [ask(line.trim().replace(/["']/g, ""), false)];
  }

  /** How well one of an operator's names fits. Ranks compare from the left, and lower is better. */
  function fit(operator, name, asked) {
    const { parts, word, key, owner } = read(name);
    const isOurs = name === `paddle.${operator.name}`;
    const isPartial = key !== asked.key;
    if (isPartial && (asked.isWhole || !key.includes(asked.key))) return [];
    // With a prefix, our own name is a last resort: torch.gather is not gather.
    const isForeign = Boolean(asked.owner) && asked.owner !== owner;
    if (isForeign && (!isOurs || isPartial || asked.owner === "tensorflow")) return [];
    if (asked.likely && owner === "onnx") return [];
    if (!asked.owner && owner === "tensorflow" && isPartial) return [];
    // Tensor.repeat is not repeat, and add.at is not at.add: what was typed exactly counts.
    const exactness = parts.filter((part) => asked.parts.includes(part)).length;
    const isUnlikely = Boolean(asked.likely) && asked.likely !== owner;
    const rank = [isPartial, isForeign, isUnlikely, !asked.owner && !isOurs, -exactness, word !== operator.name];
    return [{ operator, isPartial, isForeign, rank: [...rank, operator.order], alias: isOurs ? "" : name }];
  }

  const byRank = (a, b) => a.rank.map((value, k) => value - b.rank[k]).find(Boolean) ?? 0;

  function answer(asked, operators) {
    if (!asked.key && asked.owner === "tensorflow") return [];
    const best = (operator) => operator.names.flatMap((name) => fit(operator, name, asked)).sort(byRank).slice(0, 1);
    const found = operators.flatMap(best).sort(byRank);
    return found.filter(({ isForeign }) => !isForeign || found[0].isForeign);
  }

  /** `otherwise(question)` may answer a question that no name fits. */
  function match(text, operators, otherwise = () => []) {
    const asked = questions(text);
    const answers = asked.map((question) => {
      const named = answer(question, operators);
      return named.length ? named : otherwise(question);
    });
    // The best answer to each question comes before all the others.
    const inOrder = [...answers.flatMap((all) => all.slice(0, 1)), ...answers.flat()];
    return {
      asked,
      found: inOrder.filter(({ operator }, k) => inOrder.findIndex((other) => other.operator === operator) === k),
      missing: asked.filter((_, k) => !answers[k].length),
      topics: TOPICS.filter(({ pattern }) => pattern.test(text)),
    };
  }

  return { match, read };
})();
