// The writing system that each character belongs to.
#include <re2/re2.h>
#include <re2/set.h>

#include "core/mutex.h"
#include "core/thread_pool.h"
#include "ops/defs/utf8.h"
#include "ops/grad.h"

namespace ef {
namespace {

// The scripts of Unicode 13, at the numbers that ICU gives them. The gaps are scripts that no character has.
// clang-format off
constexpr std::string_view kScripts[] = {
    "Common", "Inherited", "Arabic", "Armenian", "Bengali", "Bopomofo", "Cherokee", "Coptic", "Cyrillic", "Deseret",
    "Devanagari", "Ethiopic", "Georgian", "Gothic", "Greek", "Gujarati", "Gurmukhi", "Han", "Hangul", "Hebrew",
    "Hiragana", "Kannada", "Katakana", "Khmer", "Lao", "Latin", "Malayalam", "Mongolian", "Myanmar", "Ogham",
    "Old_Italic", "Oriya", "Runic", "Sinhala", "Syriac", "Tamil", "Telugu", "Thaana", "Thai", "Tibetan",
    "Canadian_Aboriginal", "Yi", "Tagalog", "Hanunoo", "Buhid", "Tagbanwa", "Braille", "Cypriot", "Limbu", "Linear_B",
    "Osmanya", "Shavian", "Tai_Le", "Ugaritic", "", "Buginese", "Glagolitic", "Kharoshthi", "Syloti_Nagri",
    "New_Tai_Lue", "Tifinagh", "Old_Persian", "Balinese", "Batak", "", "Brahmi", "Cham", "", "", "", "",
    "Egyptian_Hieroglyphs", "", "", "", "Pahawh_Hmong", "Old_Hungarian", "", "Javanese", "Kayah_Li", "", "", "Lepcha",
    "Linear_A", "Mandaic", "", "Meroitic_Hieroglyphs", "Nko", "Old_Turkic", "Old_Permic", "Phags_Pa", "Phoenician",
    "Miao", "", "", "", "", "", "", "Vai", "", "Cuneiform", "", "", "Carian", "", "Tai_Tham", "Lycian", "Lydian",
    "Ol_Chiki", "Rejang", "Saurashtra", "SignWriting", "Sundanese", "", "Meetei_Mayek", "Imperial_Aramaic", "Avestan",
    "Chakma", "", "Kaithi", "Manichaean", "Inscriptional_Pahlavi", "Psalter_Pahlavi", "", "Inscriptional_Parthian",
    "Samaritan", "Tai_Viet", "", "", "Bamum", "Lisu", "", "Old_South_Arabian", "Bassa_Vah", "Duployan", "Elbasan",
    "Grantha", "", "", "Mende_Kikakui", "Meroitic_Cursive", "Old_North_Arabian", "Nabataean", "Palmyrene", "Khudawadi",
    "Warang_Citi", "", "", "Mro", "Nushu", "Sharada", "Sora_Sompeng", "Takri", "Tangut", "", "Anatolian_Hieroglyphs",
    "Khojki", "Tirhuta", "Caucasian_Albanian", "Mahajani", "Ahom", "Hatran", "Modi", "Multani", "Pau_Cin_Hau",
    "Siddham", "Adlam", "Bhaiksuki", "Marchen", "Newa", "Osage", "", "", "", "Masaram_Gondi", "Soyombo",
    "Zanabazar_Square", "Dogra", "Gunjala_Gondi", "Makasar", "Medefaidrin", "Hanifi_Rohingya", "", "Old_Sogdian",
    "Elymaic", "Nyiakeng_Puachue_Hmong", "Nandinagari", "Wancho", "Chorasmian", "Dives_Akuru", "Khitan_Small_Script",
    "Yezidi"};
// clang-format on
constexpr int32_t kUnknownScript = 103, kCodePoints = 0x110000;

// RE2 knows the scripts as character classes.
struct Classes {
  Classes() {
    for (int32_t number = 0; std::string_view script : kScripts) {
      if (!script.empty() && patterns.Add(format("\\p{{{}}}", script), nullptr) >= 0) numbers.push_back(number);
      ++number;
    }
    if (!patterns.Compile()) fail(Code::ResourceExhausted, "there is no room for the table of scripts");
  }

  RE2::Set patterns{RE2::Quiet, RE2::ANCHOR_BOTH};
  std::vector<int32_t> numbers;
};

int32_t find_script(int32_t code) {
  const Classes& classes = per_process<Classes>();
  std::string text;
  append_character(text, code);
  std::vector<int> matches;
  return classes.patterns.Match(text, &matches) ? classes.numbers[matches[0]] : kUnknownScript;
}

int32_t script_of(int32_t code) {
  static std::atomic<uint8_t> known[kCodePoints];  // each number plus one
  if (code < 0 || code >= kCodePoints) return -1;
  if (known[code].load(std::memory_order_relaxed) == 0)
    known[code].store(find_script(code) + 1, std::memory_order_relaxed);
  return known[code].load(std::memory_order_relaxed) - 1;
}

struct UnicodeScript final : Op {
  UnicodeScript() : Op(kNoGradient) {}

  Input input{this, "input", DType::Int32};
  Output output{this, "output", DType::Int32};

  void contract(Contract& c) const override { c.set(output, c[input]); }
  void cpu(Call& k) const override {
    const auto* codes = k[input].data<int32_t>();
    parallel_for(k[input].size(), 4, [&, scripts = k.out(output).mutable_data<int32_t>()](int64_t begin, int64_t end) {
      std::transform(codes + begin, codes + end, scripts + begin, script_of);
    });
  }
};
EF_OP(UnicodeScript);

}  // namespace
}  // namespace ef
